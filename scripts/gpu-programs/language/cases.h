#pragma once

#include "../check.h"

// Each file adds its cases to a list, so that a program checks whichever files it is made of.
struct Case {
    inline static Case *first = nullptr;
    void (*run)();
    Case *next;
    explicit Case(void (*body)()) : run(body), next(first) { first = this; }
};

#define CASE(name)                 \
    static void name();            \
    static Case name##_case(name); \
    static void name()

// Instantiated with the same argument in more than one file.
template <int N> __global__ void times(int *out, int x) { *out = N * x; }
