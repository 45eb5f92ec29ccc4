// A tokenizer for JSON. A strict one accepts only standard JSON in valid UTF-8, well within
// Jackson's limits. A lenient one accepts just what Jackson does for get_json_object: a string may
// be in single quotes, and may hold control characters.
#pragma once
#include "expressions/text/json_strings.h"
#include "expressions/text/plain_number.h"

struct JsonNumber : PlainNumber {
  Str text;
  bool has_exponent = false;

  DEVICE bool is_integer() const { return !has_point && !has_exponent; }
  DEVICE bool is_minus_zero() const { return negative && text.size == 2 && digits == 0; }
};

template <bool LENIENT>
struct JsonTokens {
  const u8 *at, *end;

  static DEVICE bool is_quote(u8 token) { return token == '"' || (LENIENT && token == '\''); }
  static DEVICE bool opens(u8 token) { return token == '{' || token == '['; }
  static DEVICE bool closes(u8 token) { return token == '}' || token == ']'; }
  static DEVICE u8 closing(u8 opening) { return opening + 2; }

  // Skips white space, and gives the first byte of the next token, or zero at the end.
  DEVICE u8 next() {
    ROLLED for (; at < end; at++) {
      const u8 byte = *at;
      if (byte > ' ' || (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t')) return byte;
    }
    return 0;
  }

  DEVICE bool is_done() { return next() == 0 && at == end; }

  DEVICE bool take_byte(u8 byte) { return at < end && *at == byte && at++; }
  DEVICE bool take(u8 token) { return take_byte(token) || (next() == token && at++); }

  DEVICE bool take_word(const char* word) {
    ROLLED while (*word && take_byte(*word)) word++;
    return !*word;
  }

  DEVICE bool read_string(JsonString& string) {
    const u8 quote = next();
    if (!is_quote(quote)) return false;
    const u8* const first = ++at;
    at = after_plain_text(at, end, LENIENT ? quote : '"');
    string = {{first, at - first}, false, false};
    if (at == end || *at != quote) {
      string = rest_of_string(first, at, end, quote);
      if (!string.text.data) return false;
      at = first + string.text.size;
    }
    at++;
    return true;
  }

  DEVICE bool read_number(JsonNumber& number) {
    const u8* const first = at;
    number.negative = take_byte('-');
    const bool starts_with_zero = at < end && *at == '0';
    if (!number.take_digits(at, end) || (starts_with_zero && number.count > 1)) return false;
    number.has_point = take_byte('.');
    if (number.has_point && !(number.decimals = number.take_digits(at, end))) return false;
    number.has_exponent = at < end && (*at | 32) == 'e';
    PlainNumber exponent;
    if (number.has_exponent) {
      at++;
      if (!take_byte('+')) take_byte('-');
      if (!exponent.take_digits(at, end)) return false;
    }
    number.text = {first, at - first};
    if (!LENIENT) return number.text.size <= 400;
    // After a leading zero, Jackson counts a missing fraction or exponent as minus one digit.
    return number.count + exponent.count <=
           1000 + (starts_with_zero && number.has_point != number.has_exponent);
  }

  DEVICE bool skip_scalar() {
    const u8 token = next();
    JsonString string;
    JsonNumber number;
    if (is_quote(token)) return read_string(string);
    if (token < 'a') return read_number(number);
    return take_word(token == 't' ? "true" : token == 'f' ? "false" : "null");
  }

 private:
  static DEVICE const u8* after_plain_text(const u8* at, const u8* end, u8 quote) {
    return find_marked(at, end, [&](ByteGroup bytes) INLINED {
      return bytes.equal_to(quote) | bytes.equal_to('\\') |
             (LENIENT ? 0 : bytes.control_or_not_ascii());
    });
  }

  // Its text is null if the string is malformed.
  static DEVICE_NOINLINE JsonString rest_of_string(const u8* first, const u8* at, const u8* end,
                                                   u8 quote) {
    JsonString string{};
    for (; at < end && *at != quote; at = after_plain_text(at, end, quote)) {
      if (*at == '\\') {
        const int unit = read_json_escape(++at, end);
        if (unit < 0 || (!LENIENT && at[-1] == '\'')) return {};
        string.has_escapes = true;
        string.has_surrogates |= is_surrogate(unit);
      } else {
        i64 size = 0;
        if (*at < ' ' || !skip_sequence({at, end - at}, size, Repair::JAVA)) return {};
        at += size;
      }
    }
    if (at < end) string.text = {first, at - first};
    return string;
  }
};

// Its text must be valid UTF-8.
struct JsonReader : JsonTokens<true> {
  DEVICE explicit JsonReader(Str text, i64 begin = 0)
      : JsonTokens{text.data + begin, text.data + text.size} {}

  // These three are for a document that has been validated.
  DEVICE JsonString string() {
    JsonString found{};
    read_string(found);
    return found;
  }

  DEVICE JsonString name() {
    const JsonString found = string();
    take(':');
    return found;
  }

  DEVICE_NOINLINE void skip_value() {
    int depth = 0;
    do {
      const u8 token = next();
      const int step = int(opens(token)) - int(closes(token));
      if (step || token == ',' || token == ':') {
        at++;
      } else {
        skip_scalar();
      }
      depth += step;
    } while (depth > 0);
  }
};
