#pragma once

// The pointers are to the device's memory.

// Sets y[i] to a * x[i] + y[i], for each i below n.
void saxpy(int n, float a, const float *x, float *y);

// Adds the first n values to *total.
void sum(int n, const int *values, int *total);
