#include "formats/text/scan.h"

#include <algorithm>
#include <utility>

#include "dray/settings.h"

namespace dray::text {
namespace {

struct Marks {
  Mask separators;
  Mask record_ends;
  Mask newlines;  // Quoted and escaped ones too.
};

// Marks the separators of one lane after another. Cutting a file and tokenizing it both use this,
// so they cannot disagree. `Simple` rules out escapes, padding and delimiters of several bytes.
template <class Simd, bool Simple>
class Marker {
 public:
  Marker(const Syntax& syntax, std::string_view text)
      : end_(text.data() + text.size()),
        delimiter_(syntax.delimiter),
        first_of_delimiter_(syntax.delimiter.c_str()[0]),
        quote_(syntax.quote.value_or(0)),
        escape_(syntax.escape),
        newline_(syntax.newline),
        padded_(syntax.padded),
        delimited_(syntax.delimiter.empty() ? 0 : ~Mask{0}),
        quoting_(syntax.quote ? ~Mask{0} : 0) {}

  Marks mark(const char* lane, Mask valid) {
    const Mask live = Simple || !escape_ ? valid : valid & ~escaped(lane, valid);
    const Mask newlines = Simd::equal(lane, newline_) & valid;
    const Mask quotes = Simd::equal(lane, quote_) & quoting_ & live;
    Mask delimiter_starts = Simd::equal(lane, first_of_delimiter_) & delimited_ & live;
    Mask separators = newlines & live;
    separators |=
        Simple || delimiter_.size() < 2 ? delimiter_starts : delimiter_ends(lane, delimiter_starts);
    const Mask starts = field_starts(lane, separators);
    if ((quotes | inside_ | just_closed_) != 0) {
      separators &= ~quoted(lane, quotes, starts, valid & ~(delimiter_starts | newlines));
    }
    return {separators, separators & newlines, newlines};
  }

  bool in_quotes() const { return inside_ != 0; }
  bool saw_quotes() const { return saw_quotes_; }
  bool saw_text_after_quote() const { return text_after_quote_ != 0; }

 private:
  Mask escaped(const char* lane, Mask valid) {
    Mask result = std::exchange(escaped_, 0);
    for (Mask escapes = Simd::equal(lane, *escape_) & valid & ~result; escapes != 0;) {
      const Mask escape = escapes & -escapes;
      result |= escape << 1;
      escaped_ = escape >> 63;
      escapes &= ~(escape | escape << 1);
      saw_quotes_ = true;
    }
    return result;
  }

  // Narrows `starts` to where whole delimiters begin, leftmost first, and returns where they end.
  Mask delimiter_ends(const char* lane, Mask& starts) {
    Mask ends = std::exchange(delimiter_end_, 0);
    Mask candidates = ends == 0 ? starts : starts & ~(ends | (ends - 1));
    for (starts = 0; candidates != 0; candidates &= candidates - 1) {
      const auto first = static_cast<std::size_t>(std::countr_zero(candidates));
      if (!std::string_view(lane + first, end_).starts_with(delimiter_)) continue;
      starts |= Mask{1} << first;
      const std::size_t last = first + delimiter_.size() - 1;
      (last < kLane ? ends : delimiter_end_) |= Mask{1} << (last % kLane);
      candidates &= ~first_bits(last + 1) | Mask{1} << first;
    }
    return ends;
  }

  Mask field_starts(const char* lane, Mask separators) {
    Mask starts = separators << 1 | std::exchange(at_field_start_, separators >> 63);
    if (!Simple && padded_) {
      const Mask spaces = Simd::equal(lane, ' ') & ~separators;
      starts |= ((starts & spaces) + spaces) ^ spaces;  // The carry runs through the spaces.
      at_field_start_ |= (starts & spaces) >> 63;
    }
    return starts;
  }

  // Assumes that every quote opens or closes, and strikes out the first that cannot, until none is
  // left. Well-formed text takes one round.
  Mask quoted(const char* lane, Mask quotes, Mask starts, Mask ordinary) {
    while (true) {
      const Mask inside = Simd::prefix_xor(quotes) ^ inside_;
      const Mask closing = quotes & ~inside;
      const Mask after_closing = closing << 1 | just_closed_;
      const Mask stray = quotes & inside & ~(starts | after_closing);
      if (stray == 0) [[likely]] {
        const Mask line_ends = Simd::equal(lane, '\r') & Simd::equal(lane + 1, newline_);
        text_after_quote_ |= after_closing & ordinary & ~quotes & ~line_ends;
        inside_ = -(inside >> 63);
        just_closed_ = closing >> 63;
        saw_quotes_ = true;
        return inside;
      }
      quotes ^= stray & -stray;
    }
  }

  const char* end_;
  std::string_view delimiter_;
  char first_of_delimiter_;
  char quote_;
  std::optional<char> escape_;
  char newline_;
  bool padded_;
  Mask delimited_;
  Mask quoting_;

  // What one lane leaves to the next.
  Mask inside_ = 0;
  Mask just_closed_ = 0;
  Mask at_field_start_ = 1;
  Mask escaped_ = 0;
  Mask delimiter_end_ = 0;

  bool saw_quotes_ = false;
  Mask text_after_quote_ = 0;
};

template <class Loop>
auto with_marker(InstructionSet set, const Syntax& syntax, std::string_view text,
                 const Loop& loop) {
  if (syntax.escape || syntax.padded || syntax.delimiter.size() > 1) {
    return with_instructions(
        set, [&]<class Simd>(Simd simd) { return loop(simd, Marker<Simd, false>(syntax, text)); });
  }
  return with_instructions(
      set, [&]<class Simd>(Simd simd) { return loop(simd, Marker<Simd, true>(syntax, text)); });
}

// Calls `visit` with the start of each lane, and the mask of its bytes that come before `end`.
template <class Visit>
void for_each_lane(std::size_t start, std::size_t end, const Visit& visit) {
  for (; start + kLane <= end; start += kLane) visit(start, ~Mask{0});
  if (start < end) visit(start, first_bits(end - start));
}

std::uint32_t* room_for_positions(Bytes& list, std::size_t count) {
  return reinterpret_cast<std::uint32_t*>(list.room(count * sizeof(std::uint32_t)));
}

void end_at(Bytes& list, const void* end) {
  list.resize(static_cast<std::size_t>(static_cast<const char*>(end) - list.data()));
}

std::span<const std::uint32_t> positions_in(const Bytes& list) {
  return {reinterpret_cast<const std::uint32_t*>(list.data()), list.size() / sizeof(std::uint32_t)};
}

// How many of the separators, counting the first entry, belong to whole records.
std::size_t ended_separators(const Bytes& separators, const Bytes& newlines) {
  if (newlines.empty()) return 1;
  const auto all = positions_in(separators);
  const auto end = std::upper_bound(all.begin() + 1, all.end(), positions_in(newlines).back());
  return static_cast<std::size_t>(end - all.begin());
}

}  // namespace

const std::vector<InstructionSet>& instruction_sets() {
  static const std::vector<InstructionSet> kSets = [] {
    std::vector sets = {InstructionSet::portable};
#ifdef __x86_64__
    if (__builtin_cpu_supports("x86-64-v3") && __builtin_cpu_supports("pclmul")) {
      sets.push_back(InstructionSet::avx2);
      if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2")) {
        sets.push_back(InstructionSet::avx512);
      }
    }
#endif
    return sets;
  }();
  return kSets;
}

Boundary last_boundary(std::string_view text, const Syntax& syntax, InstructionSet set) {
  return with_marker(set, syntax, text, [text, newline = syntax.newline](auto, auto marker) {
    std::size_t size = 0;
    std::size_t lines = 0;
    for_each_lane(0, text.size(), [&](std::size_t at, Mask valid) {
      const Marks marks = marker.mark(text.data() + at, valid);
      lines += static_cast<std::size_t>(std::popcount(marks.newlines));
      // Without a branch, which would go wrong once a record.
      const std::size_t end = at + static_cast<std::size_t>(std::bit_width(marks.record_ends));
      size = std::max(size, end & -static_cast<std::size_t>(marks.record_ends != 0));
    });
    lines -= static_cast<std::size_t>(std::ranges::count(text.substr(size), newline));
    return Boundary{size, lines, marker.in_quotes()};
  });
}

Tokens Tokenizer::tokenize(std::string_view text, std::size_t batch_bytes) {
  constexpr std::size_t kLongestStride = 16384;
  const std::size_t stride = std::clamp(batch_bytes / 8 / kLane * kLane, kLane, kLongestStride);
  separators_.clear();
  newlines_.clear();
  beyond_ascii_.clear();
  separators_.append_value(UINT32_MAX);
  Tokens tokens;
  std::size_t scanned = 0;
  const auto is_enough = [&] {
    const std::size_t open_fields =
        positions_in(separators_).size() - ended_separators(separators_, newlines_);
    tokens.too_wide = open_fields >= kMaxColumns;
    const bool full = scanned + separators_.size() + 2 * newlines_.size() >= batch_bytes;
    const bool little_left = text.size() - scanned < scanned / 2;
    return tokens.too_wide || (full && !newlines_.empty() && !little_left);
  };

  const bool in_quotes = with_marker(set_, syntax_, text, [&]<class Simd>(Simd, auto marker) {
    const char* const data = text.data();
    Mask in_run = 0;
    while (!is_enough() && scanned < text.size()) {
      std::uint32_t* separator = room_for_positions(separators_, stride);
      std::uint32_t* newline = room_for_positions(newlines_, stride);
      char* run = beyond_ascii_.room(stride);
      const std::size_t end = std::min(scanned + stride, text.size());
      for_each_lane(std::exchange(scanned, end), end, [&](std::size_t at, Mask valid) {
        const Marks marks = marker.mark(data + at, valid);
        const Mask high = Simd::beyond_ascii(data + at);
        run = Simd::pick(run, data + at,
                         (high | high << 1 | std::exchange(in_run, high >> 63)) & valid);
        separator = Simd::positions(marks.separators, static_cast<std::uint32_t>(at), separator);
        newline = Simd::positions(marks.record_ends, static_cast<std::uint32_t>(at), newline);
      });
      end_at(separators_, separator);
      end_at(newlines_, newline);
      end_at(beyond_ascii_, run);
    }
    tokens.has_quotes = marker.saw_quotes();
    tokens.text_after_quote = marker.saw_text_after_quote();
    return marker.in_quotes();
  });

  tokens.size = newlines_.empty() ? 0 : positions_in(newlines_).back() + std::size_t{1};
  if (scanned == text.size() && tokens.size < scanned && !tokens.too_wide) {
    separators_.append_value(static_cast<std::uint32_t>(scanned));
    newlines_.append_value(static_cast<std::uint32_t>(scanned));
    tokens.size = scanned;
    tokens.unclosed = in_quotes;
  }
  tokens.separators = positions_in(separators_).first(ended_separators(separators_, newlines_));
  // A run that the scan stopped in lies past the records, and may end with half a character.
  std::string_view& runs = tokens.beyond_ascii = beyond_ascii_.view();
  while (scanned < text.size() && !runs.empty() && (runs.back() & 0x80) != 0) runs.remove_suffix(1);
  tokens.newlines = positions_in(newlines_);
  return tokens;
}

ByteFinder::ByteFinder(std::string_view text, std::string_view bytes, InstructionSet set)
    : size_(text.size()) {
  char* const masks = masks_.extend((size_ + kLane - 1) / kLane * sizeof(Mask));
  const Mask found = with_instructions(set, [text, bytes, masks]<class Simd>(Simd) {
    Mask any = 0;
    for_each_lane(0, text.size(), [&](std::size_t at, Mask valid) {
      Mask mask = 0;
      for (const char byte : bytes) mask |= Simd::equal(text.data() + at, byte);
      store(masks + at / kLane * sizeof(Mask), mask & valid);
      any |= mask & valid;
    });
    return any;
  });
  if (found == 0) masks_.clear();
}

std::size_t ByteFinder::next(std::size_t from) const {
  Mask passed = first_bits(from % kLane);
  for (std::size_t lane = from / kLane; lane < masks_.size() / sizeof(Mask); ++lane, passed = 0) {
    if (const Mask mask = load<Mask>(masks_.data() + lane * sizeof(Mask)) & ~passed; mask != 0) {
      return lane * kLane + static_cast<std::size_t>(std::countr_zero(mask));
    }
  }
  return size_;
}

}  // namespace dray::text
