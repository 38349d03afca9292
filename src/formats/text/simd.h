#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "dray/buffer.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

// The few operations on 64 bytes that reading and writing text need, once per instruction set.
// Loops are templates over these, and with_instructions() compiles and picks the instances.
namespace dray::text {

enum class InstructionSet : std::uint8_t { portable, avx2, avx512 };

// Those that this processor has, slowest first.
const std::vector<InstructionSet>& instruction_sets();
inline InstructionSet best_instructions() { return instruction_sets().back(); }

inline constexpr std::size_t kLane = 64;
static_assert(kLane <= kPadding && std::endian::native == std::endian::little);

// A bit for each byte of a lane; the lowest is the first.
using Mask = std::uint64_t;

inline Mask first_bits(std::size_t count) {
  return count >= kLane ? ~Mask{0} : (Mask{1} << count) - 1;
}

struct Portable {
  static constexpr std::uint64_t kOnes = 0x0101010101010101;
  static constexpr std::uint64_t kLowBits = kOnes * 0x7F;

  static Mask top_bits(std::uint64_t word) { return (word & ~kLowBits) * 0x0002040810204081 >> 56; }
  static Mask equal(const char* lane, char byte) {
    Mask mask = 0;
    for (std::size_t i = 0; i < kLane; i += 8) {
      const auto other = load<std::uint64_t>(lane + i) ^ (kOnes * static_cast<std::uint8_t>(byte));
      mask |= top_bits(~(((other & kLowBits) + kLowBits) | other)) << i;
    }
    return mask;
  }
  static Mask beyond_ascii(const char* lane) {
    Mask mask = 0;
    for (std::size_t i = 0; i < kLane; i += 8) mask |= top_bits(load<std::uint64_t>(lane + i)) << i;
    return mask;
  }
  // Each bit becomes the parity of itself and all below it.
  static Mask prefix_xor(Mask mask) {
    for (std::size_t shift = 1; shift < kLane; shift *= 2) mask ^= mask << shift;
    return mask;
  }
  // Writes `base` plus the position of each set bit, and up to 15 more values. Returns the end.
  static std::uint32_t* positions(Mask mask, std::uint32_t base, std::uint32_t* out) {
    std::uint32_t* const end = out + std::popcount(mask);
    do {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i, mask &= mask - 1) {
        *out++ = base + static_cast<std::uint32_t>(std::countr_zero(mask));
      }
    } while (mask != 0);
    return end;
  }
  static void copy(char* to, const char* lane) { std::memcpy(to, lane, kLane); }
  // Copies the bytes of the mask, and perhaps those before them. Returns the end.
  static char* pick(char* to, const char* lane, Mask mask) {
    copy(to, lane);
    return to + std::bit_width(mask);
  }
};

#ifdef __x86_64__

#define DRAY_AVX2 gnu::target("avx2,bmi,bmi2,lzcnt,popcnt,pclmul")
#define DRAY_AVX512 gnu::target("avx512f,avx512bw,avx512vbmi2,bmi,bmi2,lzcnt,popcnt,pclmul")

struct Avx2 : Portable {
  [[DRAY_AVX2]] static __m256i half(const char* bytes) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
  }
  [[DRAY_AVX2]] static Mask top_bits(__m256i low, __m256i high) {
    return Mask{static_cast<std::uint32_t>(_mm256_movemask_epi8(low))} |
           Mask{static_cast<std::uint32_t>(_mm256_movemask_epi8(high))} << 32;
  }
  [[DRAY_AVX2]] static Mask equal(const char* lane, char byte) {
    const __m256i wanted = _mm256_set1_epi8(byte);
    return top_bits(_mm256_cmpeq_epi8(half(lane), wanted),
                    _mm256_cmpeq_epi8(half(lane + 32), wanted));
  }
  [[DRAY_AVX2]] static Mask beyond_ascii(const char* lane) {
    return top_bits(half(lane), half(lane + 32));
  }
  [[DRAY_AVX2]] static Mask prefix_xor(Mask mask) {
    const __m128i bits = _mm_cvtsi64_si128(static_cast<std::int64_t>(mask));
    return static_cast<Mask>(_mm_cvtsi128_si64(_mm_clmulepi64_si128(bits, _mm_set1_epi8(-1), 0)));
  }
  [[DRAY_AVX2]] static void copy(char* to, const char* lane) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), half(lane));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + 32), half(lane + 32));
  }
};

struct Avx512 : Avx2 {
  [[DRAY_AVX512]] static Mask equal(const char* lane, char byte) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(lane), _mm512_set1_epi8(byte));
  }
  [[DRAY_AVX512]] static Mask beyond_ascii(const char* lane) {
    return _mm512_movepi8_mask(_mm512_loadu_si512(lane));
  }
  [[DRAY_AVX512]] static std::uint32_t* positions(Mask mask, std::uint32_t base,
                                                  std::uint32_t* out) {
    const __m512i numbers = _mm512_set_epi64(
        0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928, 0x2726252423222120,
        0x1F1E1D1C1B1A1918, 0x1716151413121110, 0x0F0E0D0C0B0A0908, 0x0706050403020100);
    const __m512i bases = _mm512_set1_epi32(static_cast<int>(base));
    std::uint32_t* const end = out + std::popcount(mask);
    __m512i found = _mm512_maskz_compress_epi8(mask, numbers);
    do {
      const __m128i next = _mm512_maskz_extracti32x4_epi32(0xF, found, 0);
      _mm512_storeu_si512(out, _mm512_add_epi32(_mm512_maskz_cvtepu8_epi32(0xFFFF, next), bases));
      found = _mm512_maskz_alignr_epi32(0xFFFF, found, found, 4);
      out += 16;
    } while (out < end);
    return end;
  }
  [[DRAY_AVX512]] static void copy(char* to, const char* lane) {
    _mm512_storeu_si512(to, _mm512_loadu_si512(lane));
  }
  [[DRAY_AVX512]] static char* pick(char* to, const char* lane, Mask mask) {
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi8(mask, _mm512_loadu_si512(lane)));
    return to + std::popcount(mask);
  }
};

template <class Loop>
[[DRAY_AVX2, gnu::flatten]] auto with_avx2(const Loop& loop) {
  return loop(Avx2{});
}

template <class Loop>
[[DRAY_AVX512, gnu::flatten]] auto with_avx512(const Loop& loop) {
  return loop(Avx512{});
}

#endif

// Calls `loop` with the operations of an instruction set, and all that it calls compiled for it.
template <class Loop>
auto with_instructions([[maybe_unused]] InstructionSet set, const Loop& loop) {
#ifdef __x86_64__
  if (set == InstructionSet::avx512) return with_avx512(loop);
  if (set == InstructionSet::avx2) return with_avx2(loop);
#endif
  return loop(Portable{});
}

// Copies whole lanes, so source and target must be padded. Returns the end of the copy.
template <class Simd>
char* copy_lanes(char* to, const char* from, std::size_t size) {
  std::size_t done = 0;
  do {
    Simd::copy(to + done, from + done);
    done += kLane;
  } while (done < size);
  return to + size;
}

}  // namespace dray::text
