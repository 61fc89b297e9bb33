// A table's entry is several fields of the full instruction, laid end to end. Each is spread back to its place at
// compile time, so that compacting is a masked comparison and expanding is an OR.
// Source: Ivy Bridge PRM vol4 part3, "EU Compact Instructions"; Mesa 24.3, elk_eu_compact.c and brw_eu_compact.c.
#include "backend/isa/compaction.h"

namespace cruller::isa {
namespace {

using layout::bit;
using layout::bits;
using layout::Field;
using layout::Word;

constexpr std::array<uint32_t, 32> kControls = {0x00002, 0x04000, 0x04001, 0x04002, 0x04003, 0x04004, 0x04005, 0x04007,
                                                0x04008, 0x04009, 0x0400d, 0x06000, 0x06001, 0x06002, 0x06003, 0x06004,
                                                0x06005, 0x06007, 0x06009, 0x0600d, 0x06010, 0x06100, 0x08000, 0x08002,
                                                0x08004, 0x08100, 0x16000, 0x16010, 0x18000, 0x18100, 0x28000, 0x28100};
constexpr std::array<uint32_t, 32> kOffsets = {0x0000, 0x0001, 0x0008, 0x000f, 0x0010, 0x0080, 0x0100, 0x0180,
                                               0x0200, 0x0210, 0x0280, 0x1000, 0x1001, 0x1081, 0x1082, 0x1083,
                                               0x1084, 0x1087, 0x1088, 0x108e, 0x108f, 0x1180, 0x11e8, 0x2000,
                                               0x2180, 0x3000, 0x3c87, 0x4000, 0x5000, 0x6000, 0x7000, 0x701c};
constexpr std::array<uint32_t, 32> kRegions = {
    0x000, 0x002, 0x010, 0x012, 0x018, 0x020, 0x028, 0x048, 0x050, 0x070, 0x078, 0x300, 0x302, 0x308, 0x310, 0x312,
    0x320, 0x328, 0x338, 0x340, 0x342, 0x348, 0x350, 0x360, 0x368, 0x370, 0x371, 0x378, 0x468, 0x469, 0x46a, 0x588};
constexpr std::array<uint32_t, 32> kGen7Types = {0x8001, 0x8020, 0x8021, 0x8061, 0x80bd, 0x82fd, 0x83a1, 0x83a5,
                                                 0x83bd, 0x8421, 0x8c20, 0x8c21, 0x94a5, 0x9ca4, 0x9ca5, 0xf3bd,
                                                 0xf79d, 0xf7bc, 0xf7bd, 0xffbc, 0x020c, 0x803d, 0x80a5, 0x8420,
                                                 0x94a4, 0x9c84, 0xa509, 0xdfbd, 0xffbd, 0xbdac, 0xa528, 0xad28};
constexpr std::array<uint32_t, 32> kGen8Types = {
    0x40001, 0x40040, 0x40041, 0x400c1, 0x4015d, 0x405dd, 0x40741, 0x40745, 0x4075d, 0x41041, 0x43040,
    0x43041, 0x45145, 0x47144, 0x47145, 0x5c75d, 0x5d71d, 0x5d75c, 0x5d75d, 0x5f75c, 0x0040c, 0x4005d,
    0x40145, 0x41040, 0x45144, 0x47104, 0x49209, 0x5775d, 0x5f75d, 0x4f34c, 0x49248, 0x4b248};
constexpr std::array<uint32_t, 32> kGen11Types = {
    0x40001, 0x40040, 0x40041, 0x400c1, 0x40165, 0x40be5, 0x40941, 0x40945, 0x40965, 0x41041, 0x43040,
    0x43041, 0x45145, 0x47144, 0x47145, 0x64965, 0x65925, 0x65964, 0x65965, 0x67964, 0x0040c, 0x40065,
    0x40145, 0x41040, 0x45144, 0x47104, 0x49209, 0x6f965, 0x67965, 0x4f34c, 0x49248, 0x4b248};
constexpr std::array<uint32_t, 4> kTernaryControls = {0x806001, 0x006001, 0x008001, 0x008021};
constexpr std::array<uint64_t, 4> kTernarySources = {0x7272720f000, 0x7272720f002, 0x7272720f008, 0x7272720f020};

struct Table {
  Field index;  // In the compact form.
  Word mask;
  std::array<Word, 32> entries;
};

// `pieces` starts at an entry's lowest bit.
template <typename Entries>
constexpr Table make_table(Field index, const Entries& entries, std::initializer_list<Field> pieces) {
  Table table{.index = index};
  unsigned position = 0;
  for (const Field piece : pieces) {
    table.mask.set(piece, low_bits(piece.width));
    for (unsigned i = 0; i < entries.size(); ++i) {
      table.entries[i].set(piece, uint64_t{entries[i]} >> position & low_bits(piece.width));
    }
    position += piece.width;
  }
  return table;
}

// A field that both forms hold as it is.
struct Copy {
  Field compact;
  Field full;
};

constexpr Field kControlIndex = bits(12, 8);
constexpr Field kTypeIndex = bits(17, 13);
constexpr Field kOffsetIndex = bits(22, 18);
constexpr Field kSource1Index = bits(39, 35);
constexpr Field kSource1Number = bits(63, 56);
constexpr unsigned kImmediateBits = 13;

constexpr Table kGen7Control = make_table(kControlIndex, kControls, {bits(23, 8), bit(31), bits(90, 89)});
constexpr Table kGen8Control =
    make_table(kControlIndex, kControls, {bit(8), bit(34), bits(10, 9), bits(23, 12), bits(33, 31)});
constexpr Table kGen7Type = make_table(kTypeIndex, kGen7Types, {bits(46, 32), bits(63, 61)});
constexpr Table kGen8Type = make_table(kTypeIndex, kGen8Types, {bits(46, 35), bits(94, 89), bits(63, 61)});
constexpr Table kGen11Type = make_table(kTypeIndex, kGen11Types, {bits(46, 35), bits(94, 89), bits(63, 61)});
constexpr Table kOffset = make_table(kOffsetIndex, kOffsets, {bits(52, 48), bits(68, 64), bits(100, 96)});
constexpr Table kOffsetBesideImmediate = make_table(kOffsetIndex, kOffsets, {bits(52, 48), bits(68, 64)});
constexpr Table kSource0 = make_table(bits(34, 30), kRegions, {bits(88, 77)});
constexpr Table kSource1 = make_table(kSource1Index, kRegions, {bits(120, 109)});
constexpr Copy kCopies[] = {{bits(6, 0), bits(6, 0)},     {bit(7), bit(30)},
                            {bit(23), bit(28)},           {bits(27, 24), bits(27, 24)},
                            {bits(47, 40), bits(60, 53)}, {bits(55, 48), bits(76, 69)}};
constexpr Copy kSource1Copy{kSource1Number, bits(108, 101)};

constexpr Table kTernaryControl = make_table(bits(9, 8), kTernaryControls, {bits(28, 8), bits(34, 32), bits(36, 35)});
constexpr Table kTernarySource = make_table(
    bits(11, 10), kTernarySources,
    {bits(55, 37), bits(72, 65), bits(93, 86), bits(114, 107), bits(84, 83), bits(105, 104), bits(126, 125)});
constexpr Copy kTernaryCopies[] = {{bits(6, 0), bits(6, 0)},
                                   {bits(18, 12), bits(62, 56)},
                                   {bit(28), bit(64)},
                                   {bits(31, 30), bits(31, 30)},
                                   {bit(32), bit(85)},
                                   {bit(33), bit(106)},
                                   {bits(36, 34), bits(75, 73)},
                                   {bits(39, 37), bits(96, 94)},
                                   {bits(42, 40), bits(117, 115)},
                                   {bits(49, 43), bits(82, 76)},
                                   {bits(56, 50), bits(103, 97)},
                                   {bits(63, 57), bits(124, 118)}};

const Table& control_table(hw::Isa isa) { return isa < hw::Isa::Gen8 ? kGen7Control : kGen8Control; }

const Table& type_table(hw::Isa isa) {
  if (isa < hw::Isa::Gen8) return kGen7Type;
  return isa < hw::Isa::Gen11 ? kGen8Type : kGen11Type;
}

bool has_immediate(hw::Isa isa, const Word& full) {
  const auto& sources = layout::layout_of(isa).src;
  return full.get(sources[0].file) == layout::kImmediateFile || full.get(sources[1].file) == layout::kImmediateFile;
}

bool look_up(const Table& table, const Word& full, Word& compacted) {
  const Word key{{full.halves[0] & table.mask.halves[0], full.halves[1] & table.mask.halves[1]}};
  for (unsigned i = 0; i < 1U << table.index.width; ++i) {
    if (table.entries[i].halves[0] != key.halves[0] || table.entries[i].halves[1] != key.halves[1]) continue;
    compacted.set(table.index, i);
    return true;
  }
  return false;
}

void spread(const Table& table, const Word& compacted, Word& full) {
  const Word& entry = table.entries[compacted.get(table.index)];
  full.halves[0] |= entry.halves[0];
  full.halves[1] |= entry.halves[1];
}

bool compact_ternary(const Word& full, Word& compacted) {
  if (!look_up(kTernaryControl, full, compacted) || !look_up(kTernarySource, full, compacted)) return false;
  for (const Copy& copy : kTernaryCopies) compacted.set(copy.compact, full.get(copy.full));
  return true;
}

bool compact_ordinary(hw::Isa isa, const Word& full, Word& compacted) {
  const bool immediate = has_immediate(isa, full);
  if (!look_up(type_table(isa), full, compacted) || !look_up(control_table(isa), full, compacted) ||
      !look_up(immediate ? kOffsetBesideImmediate : kOffset, full, compacted) || !look_up(kSource0, full, compacted)) {
    return false;
  }
  for (const Copy& copy : kCopies) compacted.set(copy.compact, full.get(copy.full));
  if (immediate) {
    const uint64_t value = full.get(layout::kImmediate32);
    compacted.set(kSource1Number, value & 0xff);
    compacted.set(kSource1Index, value >> 8 & 0x1f);
    return true;
  }
  compacted.set(kSource1Copy.compact, full.get(kSource1Copy.full));
  return look_up(kSource1, full, compacted);
}

}  // namespace

std::optional<uint64_t> compact(hw::Isa isa, const Word& word, bool is_ternary) {
  if (is_ternary && isa < hw::Isa::Gen8) return std::nullopt;
  Word compacted;
  if (!(is_ternary ? compact_ternary(word, compacted) : compact_ordinary(isa, word, compacted))) return std::nullopt;
  // This catches every bit that the compact form has no room for, wide immediates among them.
  if (expand(isa, compacted.halves[0], is_ternary) != word) return std::nullopt;
  compacted.set(layout::kCompacted, true);
  return compacted.halves[0];
}

Word expand(hw::Isa isa, uint64_t compacted_bits, bool is_ternary) {
  const Word compacted{{compacted_bits, 0}};
  Word full;
  if (is_ternary) {
    spread(kTernaryControl, compacted, full);
    spread(kTernarySource, compacted, full);
    for (const Copy& copy : kTernaryCopies) full.set(copy.full, compacted.get(copy.compact));
    return full;
  }
  spread(control_table(isa), compacted, full);
  spread(type_table(isa), compacted, full);
  spread(kSource0, compacted, full);
  for (const Copy& copy : kCopies) full.set(copy.full, compacted.get(copy.compact));
  if (has_immediate(isa, full)) {
    spread(kOffsetBesideImmediate, compacted, full);
    const uint64_t value = compacted.get(kSource1Index) << 8 | compacted.get(kSource1Number);
    full.set(layout::kImmediate32, static_cast<uint32_t>(sign_extend(value, kImmediateBits)));
  } else {
    spread(kOffset, compacted, full);
    spread(kSource1, compacted, full);
    full.set(kSource1Copy.full, compacted.get(kSource1Copy.compact));
  }
  return full;
}

}  // namespace cruller::isa
