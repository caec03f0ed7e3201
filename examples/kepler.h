#ifndef EXAMPLES_KEPLER_H_
#define EXAMPLES_KEPLER_H_

#include <tangram/frame.h>

#ifdef __cplusplus
extern "C" {
#endif

/* From f64 mean anomalies and a scalar eccentricity to the eccentric anomalies. */
const char* kepler(const tangram_frame* frame);

#ifdef __cplusplus
}
#endif

#endif /* EXAMPLES_KEPLER_H_ */
