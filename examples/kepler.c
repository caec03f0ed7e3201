/* Solves Kepler's equation, E - e sin E = M, in plain C. It knows nothing of derivatives. */

#include "examples/kepler.h"

#include <math.h>
#include <stddef.h>

static double eccentric_anomaly(double mean_anomaly, double e) {
  /* The root is within e of M, and the left side rises, so bisection always finds it. */
  double low = mean_anomaly - e;
  double high = mean_anomaly + e;
  for (int step = 0; step < 60; ++step) {
    const double middle = (low + high) / 2;
    if (middle - e * sin(middle) < mean_anomaly) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return (low + high) / 2;
}

const char* kepler(const tangram_frame* frame) {
  const double* mean_anomalies = frame->inputs[0].data;
  const double e = *(const double*)frame->inputs[1].data;
  double* anomalies = frame->outputs[0].data;
  if (!(e >= 0 && e < 1)) return "the eccentricity has to be at least 0, and under 1";
  for (int64_t i = 0; i < frame->outputs[0].size; ++i)
    anomalies[i] = eccentric_anomaly(mean_anomalies[i], e);
  return NULL;
}
