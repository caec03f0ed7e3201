/* What a C function gets when a graph calls it. This header is C, and needs no library. */

#ifndef TANGRAM_FRAME_H_
#define TANGRAM_FRAME_H_

/* NOLINTBEGIN(modernize-*) */

#include <stdint.h>

/* A dense, row-major tensor. A complex element is its two parts, and a bool is a byte. */
typedef struct tangram_buffer {
  void* data;        /* An input's must not be changed. An output's starts as zeros. */
  const char* dtype; /* "f64", "i32", "c128", "bool", ... */
  int64_t size;      /* In elements. */
  int64_t rank;
  const int64_t* shape;
} tangram_buffer;

typedef struct tangram_frame {
  int64_t input_count;
  const tangram_buffer* inputs;
  int64_t output_count;
  const tangram_buffer* outputs;
} tangram_frame;

/* Returns NULL, or else why it failed: a literal, or text in static or thread-local memory. */
typedef const char* tangram_function(const tangram_frame* frame);

/* NOLINTEND(modernize-*) */

#endif /* TANGRAM_FRAME_H_ */
