// Minimizes Rosenbrock's function in plain C, with a gradient that was compiled ahead of time:
//
//   tangram diff examples/rosenbrock.mlir --mode value-and-grad -o slope.mlir
//   tangram compile slope.mlir -o librosenbrock.so
//   gcc examples/descend.c -I. -L. -lrosenbrock -Wl,-rpath,. -o descend

#include <stdio.h>

#include "rosenbrock.h"

enum { kSize = ROSENBROCK_SLOPE_IN_X_SIZE, kSteps = 50000 };

int main(void) {
  double x[kSize] = {1, 2, 3, 4};
  double velocity[kSize] = {0};
  double height = 0;
  double slope[kSize];
  for (int step = 0; step < kSteps; ++step) {
    if (rosenbrock_slope(x, &height, slope, NULL) != TANGRAM_OK) {
      fprintf(stderr, "%s\n", rosenbrock_last_error());
      return 1;
    }
    if (step == 0)
      printf("%.17g, with slope [%.17g, %.17g, %.17g, %.17g]\n", height, slope[0], slope[1],
             slope[2], slope[3]);
    for (int i = 0; i < kSize; ++i) {
      velocity[i] = 0.95 * velocity[i] - 5e-5 * slope[i];
      x[i] += velocity[i];
    }
  }
  printf("%.3g at [%.4f, %.4f, %.4f, %.4f]\n", height, x[0], x[1], x[2], x[3]);
  return 0;
}
