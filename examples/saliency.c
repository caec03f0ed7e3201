// Classifies the PPM image on standard input, and writes how much each pixel matters as a PGM
// image. saliency.py makes the library, and says how to build this.

#include <math.h>
#include <stdint.h>
#include <stdio.h>

#include "classifier.h"

enum { kSide = 224, kPixels = kSide * kSide };

static unsigned char bytes[CLASSIFIER_EXPLAIN_IN_IMAGE_SIZE];
static float image[CLASSIFIER_EXPLAIN_IN_IMAGE_SIZE];
static float slope[CLASSIFIER_EXPLAIN_OUT_GRAD_IMAGE_SIZE];
static float weight[kPixels];

int main(void) {
  int width = 0;
  int height = 0;
  int most = 0;
  if (scanf("P6 %5d %5d %5d%*c", &width, &height, &most) != 3 || width != kSide ||
      height != kSide || most != 255 || fread(bytes, sizeof bytes, 1, stdin) != 1) {
    fprintf(stderr, "give a binary PPM of %d by %d pixels, of 8 bits and without comments\n", kSide,
            kSide);
    return 1;
  }
  for (int i = 0; i < 3 * kPixels; ++i) image[i] = bytes[i] / 255.0f;

  float score = 0;
  int64_t label = 0;
  if (classifier_explain(image, &score, &label, slope, NULL) != TANGRAM_OK) {
    fprintf(stderr, "%s\n", classifier_last_error());
    return 1;
  }
  float largest = 0;
  for (int i = 0; i < kPixels; ++i) {
    weight[i] = hypotf(hypotf(slope[3 * i], slope[3 * i + 1]), slope[3 * i + 2]);
    largest = fmaxf(largest, weight[i]);
  }
  fprintf(stderr, "class %d, with the score %.4f and a largest slope of %.4f\n", (int)label, score,
          largest);
  printf("P5 %d %d 255\n", kSide, kSide);
  for (int i = 0; i < kPixels; ++i) putchar(largest > 0 ? (int)(255 * weight[i] / largest) : 0);
  return 0;
}
