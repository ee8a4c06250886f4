// Both sides of the diamond, and the host, must see one balance.
#include "../check.h"
#include "bank.h"

__global__ void pay(int *out, int amount) { *out = earn(amount); }

int main() {
    EXPECT(RESULT(pay, 20), 120);
    EXPECT(RESULT(spend, 50), 70);
    EXPECT_VARIABLE(balance, 70);
    return verdict();
}
