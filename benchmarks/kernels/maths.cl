// Workloads that are mostly arithmetic.

kernel void gravity(global const float4* bodies, global float4* accelerations, int count) {
  const float3 here = bodies[get_global_id(0)].xyz;
  float3 total = 0;
  for (int i = 0; i < count; i++) {
    const float3 apart = bodies[i].xyz - here;
    const float closeness = rsqrt(dot(apart, apart) + 0.01f);
    total += apart * (bodies[i].w * closeness * closeness * closeness);
  }
  accelerations[get_global_id(0)] = (float4)(total, 0);
}

static float normal_distribution(float x) { return 0.5f * erfc(-x * M_SQRT1_2_F); }

// The Black-Scholes price of a call.
kernel void options(global const float* prices, global const float* strikes, global const float* years,
                    global float* out, float rate, float volatility) {
  const size_t i = get_global_id(0);
  const float spread = volatility * sqrt(years[i]);
  const float d1 = (log(prices[i] / strikes[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
  out[i] = prices[i] * normal_distribution(d1) - strikes[i] * exp(-rate * years[i]) * normal_distribution(d1 - spread);
}

kernel void fourier(global const float* signal, global float2* spectrum, int count) {
  const int frequency = get_global_id(0);
  float2 total = 0;
  for (int i = 0; i < count; i++) {
    const float angle = -2 * M_PI_F * (frequency * i % count) / count;
    total += signal[i] * (float2)(cos(angle), sin(angle));
  }
  spectrum[frequency] = total;
}

kernel void collatz(global int* out) {
  int steps = 0;
  for (ulong n = get_global_id(0) + 1; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
  out[get_global_id(0)] = steps;
}
