#include "cases.h"

int main() {
    for (Case *each = Case::first; each; each = each->next) each->run();
    return verdict();
}
