// Hashes one message in each work-item with hashcat's library, which the corpus supplies.

#define XM2S(x) #x
#define M2S(x) XM2S(x)

// clang-format off
#include "inc_vendor.h"
#include "inc_types.h"
#include "inc_platform.cl"
#include "inc_common.cl"
#include "inc_hash_md5.cl"
#include "inc_hash_sha256.cl"
#include "inc_hash_sha512.cl"
// clang-format on

#define HASH_KERNEL(name, update, word, words)                                               \
  kernel void name(global const u32* messages, global const int* lengths, global word* out) { \
    const size_t id = get_global_id(0);                                                      \
    name##_ctx_t context;                                                                    \
    name##_init(&context);                                                                   \
    update(&context, messages + 64 * id, lengths[id]);                                       \
    name##_final(&context);                                                                  \
    for (int i = 0; i < words; i++) out[words * id + i] = context.h[i];                      \
  }

HASH_KERNEL(md5, md5_update_global, u32, 4)
HASH_KERNEL(sha256, sha256_update_global_swap, u32, 8)
HASH_KERNEL(sha512, sha512_update_global_swap, u64, 8)
