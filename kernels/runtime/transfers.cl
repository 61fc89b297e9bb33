// Copies and fills of buffers, one element for each work-item. A place is an offset, a row pitch and a slice pitch,
// counted in elements. src/runtime/transfers.cpp launches these.

static uint in_row(uint3 place) { return place.x + (uint)get_global_id(0); }

static uint element_at(uint3 place) {
  return in_row(place) + (uint)get_global_id(1) * place.y + (uint)get_global_id(2) * place.z;
}

#define TRANSFERS(bytes, Element)                                                                            \
  kernel void copy_##bytes(global Element* target, uint3 to, global const Element* source, uint3 from) {     \
    target[element_at(to)] = source[element_at(from)];                                                       \
  }                                                                                                          \
  kernel void copy_row_##bytes(global Element* target, uint3 to, global const Element* source, uint3 from) { \
    target[in_row(to)] = source[in_row(from)];                                                               \
  }                                                                                                          \
  kernel void fill_##bytes(global Element* target, uint3 to, Element value) {                                \
    target[in_row(to)] = value;                                                                              \
  }

TRANSFERS(4, uint)
TRANSFERS(16, uint4)

// Images, seen as unsigned integers so that no bit changes. Every type of image answers to an array's coordinates.
static int4 pixel_at(int4 origin) { return origin + (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0); }

kernel void copy_image(write_only image2d_array_t target, int4 to, read_only image2d_array_t source, int4 from) {
  write_imageui(target, pixel_at(to), read_imageui(source, pixel_at(from)));
}

kernel void fill_image(write_only image2d_array_t target, int4 to, uint4 value) {
  write_imageui(target, pixel_at(to), value);
}
