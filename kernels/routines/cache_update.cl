// An item takes one element of a token's keys or values, and rounds it with ROUNDED.
static inline void sb_update_cache(sb_index item, __global ELEMENT* cache,
                                   __global const int* places, __global const float* keys,
                                   sb_index keys_by_token, sb_index keys_by_head,
                                   __global const float* values, sb_index values_by_token,
                                   sb_index values_by_head, __global const float* angles,
                                   sb_index groups, sb_index width, sb_divisor by_width,
                                   sb_divisor by_heads) {
  const sb_index i = sb_remainder(item, by_width);
  const sb_index head = sb_remainder(sb_quotient(item, by_width), by_heads);
  const sb_index token = sb_quotient(sb_quotient(item, by_width), by_heads);
  const sb_index place = places[token];
  const float x = head < groups
                      ? sb_rotated(keys + token * keys_by_token + head * keys_by_head,
                                   angles + token * width, i, width)
                      : values[token * values_by_token + (head - groups) * values_by_head + i];
  cache[((place / PAGE * 2 * groups + head) * PAGE + place % PAGE) * width + i] = ROUNDED(x);
}
