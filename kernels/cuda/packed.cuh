// Reads packed weights, which lie as src/packing/mod.rs says. The records are those of src/cpu/packed/formats.rs.
#pragma once
#include "walk.cuh"

constexpr int PANEL = 16, GROUP = 32;

enum Packing { F32, F16, BF16, Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q4_K, Q5_K, Q6_K };

// Each weight of a group is `scale * code + offset`, with a signed code, and a scale for each half.
struct Group {
  i32 codes[GROUP / 4];
  f32 scales[2], offset;
};

// A group of activations, as `scale` times signed bytes. `total` is their sum.
struct Rounded {
  i32 codes[GROUP / 4];
  f32 scale, total;
};

// One row, from some place on.
struct PackedRow {
  const u8* at;
  int lane;

  template <class Field> INLINE Field field(i64 bytes) const {
    return reinterpret_cast<const Field*>(at + bytes * PANEL)[lane];
  }

  INLINE f32 half(int bytes) const { return widen(field<f16>(bytes)); }

  // From each byte of a word, `count` bits that start at bit `from`, moved to start at bit `to`.
  INLINE u32 bits(int bytes, int from, int count, int to = 0) const {
    return (field<u32>(bytes) >> from & 0x01010101u * ((1u << count) - 1)) << to;
  }

  INLINE u32 nibbles(int start, int word) const { return bits(start + word % 4 * 4, word / 4 * 4, 4); }

  // A group's scale (`part` 0) or minimum (1) in Q4_K or Q5_K.
  INLINE f32 multiple(int group, int part) const {
    const int own = 4 + 4 * part, byte = group % 4 * 8;
    const u32 six = group < 4 ? bits(own, byte, 6) : bits(12, byte + 4 * part, 4) | bits(own, byte + 6, 2, 4);
    return half(2 * part) * f32(six & 0xff);
  }
};

// Takes a bias of at most 128 from each byte, which is below 128, and leaves it signed.
INLINE i32 less(u32 codes, u32 bias) { return i32(((codes | 0x80808080u) - 0x01010101u * bias) ^ 0x80808080u); }

struct Packed {
  const u8* panels;
  i64 packing, rows, columns, row_bytes, block_len, block_bytes;

  INLINE PackedRow row(i64 at, i64 bytes = 0) const {
    return {panels + (at / PANEL * row_bytes + bytes) * PANEL, int(at % PANEL)};
  }

  // A weight of a floating-point format.
  INLINE f32 number(i64 at, i64 column) const {
    if (packing == F32) return row(at).field<f32>(4 * column);
    return packing == F16 ? widen(row(at).field<f16>(2 * column)) : widen(row(at).field<bf16>(2 * column));
  }

  // A group of a quantised one. All threads take the same branches.
  INLINE Group group(i64 at, i64 index) const {
    const bool is_long = block_len > GROUP;
    const PackedRow block = row(at, (is_long ? index / 8 : index) * block_bytes);
    const int group = index % 8;
    Group read = {};
#define CODES(code) \
  FOR_EACH(word, GROUP / 4) read.codes[word] = i32(code)
    switch (packing) {
      case Q8_0: CODES(block.field<u32>(2 + 4 * word)); break;
      case Q4_0: CODES(less(block.nibbles(2, word), 8)); break;
      case Q4_1: CODES(block.nibbles(4, word)); break;
      case Q5_0: CODES(less(block.nibbles(6, word) | block.bits(2, word, 1, 4), 16)); break;
      case Q5_1: CODES(block.nibbles(8, word) | block.bits(4, word, 1, 4)); break;
      case Q4_K: CODES(block.bits(16 + group / 2 * 32 + 4 * word, group % 2 * 4, 4)); break;
      case Q5_K:
        CODES(block.bits(48 + group / 2 * 32 + 4 * word, group % 2 * 4, 4) | block.bits(16 + 4 * word, group, 1, 4));
        break;
      default:
        CODES(less(block.bits(group / 4 * 64 + group % 2 * 32 + 4 * word, group / 2 % 2 * 4, 4) |
                       block.bits(128 + group / 4 * 32 + 4 * word, group % 4 * 2, 2, 4),
                   32));
    }
#undef CODES
    if (packing == Q6_K) {
      const u32 bytes = block.field<u32>(192 + group / 2 * 4) >> group % 2 * 16;
      FOR_EACH(half, 2) read.scales[half] = block.half(208) * f32((signed char)(bytes >> 8 * half));
    } else {
      read.scales[0] = read.scales[1] = is_long ? block.multiple(group, 0) : block.half(0);
    }
    // Adding -0 changes no number, and neither zero.
    read.offset = packing == Q4_K || packing == Q5_K ? -block.multiple(group, 1)
                  : packing == Q4_1 || packing == Q5_1 ? block.half(2)
                                                       : -0.0f;
    return read;
  }
};
