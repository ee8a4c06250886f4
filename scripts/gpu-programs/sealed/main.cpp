#include "../check.h"

extern "C" int left_scale(int), right_scale(int);

int main() {
    EXPECT(left_scale(7), 14);
    EXPECT(right_scale(7), 21);
    EXPECT(left_scale(8), 16);
    return verdict();
}
