// A kernel to try `cruller compile` on.
kernel void saxpy(global float* y, global const float* x, float a) {
  const size_t i = get_global_id(0);
  y[i] = a * x[i] + y[i];
}
