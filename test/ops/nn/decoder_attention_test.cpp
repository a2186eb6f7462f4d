// Attention with grouped heads, a window and counts of keys, and a cache that is written in place.
#include <limits>
#include <random>

#include "harness/pretend.hpp"
#include "harness/product_formulas.hpp"
#include "harness/seeds.hpp"
#include "samebits/samebits.hpp"

using namespace test;

namespace {

template <class T = float>
sb::tensor<T> some(const sb::shape& shape, u64 seed) {
  return cpu().eval(sb::cast<T>(host::noise<float>(shape, seed) / 4.F));
}

sb::expr<float> part(const sb::expr<float>& x, s64 axis, s64 first, s64 count = 1) {
  return sb::slice(x, axis, first, first + count);
}

/// Each query by itself, in plain attention over just its own keys. Its query is repeated, so that
/// it takes the composition of products and reductions.
sb::tensor<float> over_own_keys(const sb::expr<float>& q, const sb::expr<float>& k,
                                const sb::expr<float>& v, const std::vector<s32>& counts,
                                const sb::attention_options& options) {
  const s64 queries = q.shape()[2];
  const s64 in_a_group = q.shape()[1] / k.shape()[1];
  std::vector<sb::expr<float>> sequences;
  for (const s32 count : counts) {
    std::vector<sb::expr<float>> rows;
    for (s64 i = 0; i < queries; ++i) {
      const s64 own = std::max<s64>(i + count - queries + 1, 0);
      const s64 first = options.window > 0 ? std::max<s64>(own - options.window, 0) : 0;
      const auto keys = [&](const sb::expr<float>& x) {
        const auto seen = part(part(x, 0, std::ssize(sequences)), 2, first,
                               (options.causal ? own : count) - first);
        return sb::repeat(seen, in_a_group, 1);
      };
      const auto twice = sb::repeat(part(part(q, 0, std::ssize(sequences)), 2, i), 2, 2);
      rows.push_back(
          part(sb::attention(twice, keys(k), keys(v), {.softcap = options.softcap}), 2, 0));
    }
    sequences.push_back(sb::concatenate(2, rows));
  }
  return cpu().eval(sb::concatenate(0, sequences));
}

/// `x`, with a NaN or an infinity in each key that no query of its sequence has.
sb::tensor<float> spoiled(const sb::tensor<float>& x, const std::vector<s32>& counts, s64 reach) {
  const auto key = sb::expand_dims(sb::arange<s32>(x.shape()[2]), 1);
  const auto count = sb::reshape(sb::view(counts), {-1, 1, 1, 1});
  return cpu().eval(
      sb::where(key >= count, std::numeric_limits<float>::quiet_NaN(),
                sb::where(key < count - reach, std::numeric_limits<float>::infinity(), x)));
}

}  // namespace

TEST_CASE("heads that share their keys have the bits of repeated keys") {
  const auto q = some({2, 6, 5, 8}, 1);
  const auto k = some({2, 2, 9, 8}, 2);
  const auto v = some({2, 9, 3}, 3);
  const auto mask = some({6, 1, 9}, 4);
  const auto each = [](const auto& x) { return sb::repeat(x, 3, -3); };
  check({{"grouped", sb::attention(q, k, v, mask, {.causal = true}),
          oracle().eval(sb::attention(q, each(k), each(v), mask, {.causal = true}))}});
  CHECK_THROWS_WITH(sb::attention(q, some({2, 4, 9, 8}, 2), v),
                    mentions("nor do the heads form groups"));
}

TEST_CASE("keys past the count and before the window are no terms") {
  const std::vector<s32> counts{1100, 3, 0, 600};
  const auto q = some({4, 4, 5, 24}, 1);
  const auto k = some({4, 2, 1111, 24}, 2);
  const auto v = some({4, 2, 1111, 20}, 3);
  const auto with = [&](const char* name, sb::attention_options options) -> subject {
    const s64 reach = options.window > 0 ? options.window + 4 : 1111;
    const auto wanted = over_own_keys(q, k, v, counts, options);
    options.key_counts = sb::view(counts);
    return {name, sb::attention(q, spoiled(k, counts, reach), spoiled(v, counts, reach), options),
            wanted};
  };
  check({with("counts", {}), with("causal", {.causal = true}),
         with("a window of two runs", {.causal = true, .softcap = 3, .window = 530}),
         with("a window that is open ahead", {.window = 7})},
        both_shapes);
}

TEST_CASE("a value that is not finite reaches only the queries whose window has it") {
  const auto v = cpu().eval(sb::where(sb::expand_dims(sb::arange<s32>(20) == 9, 1),
                                      std::numeric_limits<float>::infinity(), some({20, 1}, 3)));
  const auto y =
      sb::attention(some({20, 4}, 1), some({20, 4}, 2), v, {.causal = true, .window = 3});
  check({{"inf", sb::isinf(y), generate<bool>({20, 1}, [](s64 i) { return i >= 9 && i < 12; })}},
        both_shapes);
}

TEST_CASE("random shapes, dtypes, layouts and masks of attention give the oracle's bits") {
  const auto hosts = varied_hosts();
  for_each_seed(120, [&](unsigned seed) {
    std::mt19937 random(seed);
    const auto pick = [&](std::initializer_list<s64> values) {
      return values.begin()[random() % values.size()];
    };
    const s64 batch = pick({1, 2});
    const s64 groups = pick({1, 2});
    const s64 heads = groups * pick({1, 3, 4});
    const s64 keys = pick({1, 7, 64, 129, 513, 1030});
    const s64 queries = keys > 200 ? pick({1, 3}) : pick({1, 2, 9, 53});
    const s64 width = keys < 10 ? pick({1, 32, 520}) : pick({3, 16, 72});
    const s64 value_width = pick({1, 16, 33, 80});
    std::vector<s32> counts(static_cast<std::size_t>(batch));
    for (s32& count : counts) count = static_cast<s32>(pick({keys, keys - 1, keys / 2}));
    const sb::attention_options options{.causal = pick({0, 1, 1}) == 1,
                                        .softcap = pick({0, 0, 1}) == 1 ? 2.F : 0.F,
                                        .window = pick({0, 0, 1, 5, 100, 512, 600})};
    const s64 kind = pick({0, 1, 2});
    const s64 masked = pick({0, 1, 2});
    const s64 skipped = pick({0, 1, 8});

    // The cache has its keys before its heads, and they may be off every alignment.
    const auto result = [&](const sb::backend& on) {
      const auto cached = [&](s64 extent, u64 number) {
        const auto as = [&]<class T>(T) {
          const auto whole =
              on.upload(some<T>({batch, keys, groups, extent + skipped}, seed + number));
          return sb::cast<float>(
              sb::transpose(sb::slice(whole, 3, skipped, sb::end), {0, 2, 1, 3}));
        };
        return kind == 0 ? as(float()) : kind == 1 ? as(sb::half()) : as(sb::bfloat16());
      };
      sb::attention_options own = options;
      own.key_counts = on.upload(counts);
      const auto q = on.upload(some({batch, heads, queries, width}, seed));
      const auto mask = on.upload(some({heads, 1, keys}, seed + 3));
      const sb::expr<float> k = cached(width, 1);
      const sb::expr<float> v = cached(value_width, 2);
      return downloaded(on, on.eval(masked == 0   ? sb::attention(q, k, v, own)
                                    : masked == 1 ? sb::attention(q, k, v, mask, own)
                                                  : sb::attention(q, k, v, mask > 0.F, own)));
    };
    const sb::tensor<float> wanted = result(oracle());
    check_same_bits("sb::cpu", result(hosts.at(seed % 4)), wanted);
    if (seed % 5 != 0) return;
    const style how = std::array{style::standard, style::gpu, style::flushing_gpu}[seed / 5 % 3];
    check_same_bits(describe(how), result(*backends({how}).back()), wanted);
  });
}

TEST_CASE("many scores have the same bits whichever way they are computed") {
  const auto q = some({2, 1030, 8}, 1);
  const auto k = some({2, 1030, 8}, 2);
  const auto half_of = [&](s64 head) {
    return sb::attention(part(q, 0, head), part(k, 0, head), part(k, 0, head), {.causal = true});
  };
  check_same_bits("sb::cpu", cpu().eval(sb::attention(q, k, k, {.causal = true})),
                  cpu().eval(sb::concatenate(0, half_of(0), half_of(1))));
}

TEST_CASE("a count of keys that the cache cannot have is an error") {
  const auto x = some({2, 3, 4}, 1);
  for (const sb::backend* b : backends()) {
    const auto there = b->upload(x);
    for (const s32 count : {-1, 4}) {
      CHECK_THROWS_WITH(b->download(b->eval(sb::attention(there, there, there,
                                                          {.key_counts = b->upload({1, count})}))),
                        mentions("a count of keys is negative, or more than there are keys"));
    }
    const auto with_no_keys = [&](s32 count) {
      const auto none = sb::slice(there, 1, 0, 0);
      return b->eval(sb::attention(there, none, none, {.key_counts = b->upload({0, count})}));
    };
    CHECK(sb::digest(b->download(with_no_keys(0))) ==
          sb::digest(cpu().eval(sb::zeros<float>({2, 3, 4}))));
    CHECK_THROWS_WITH(b->download(with_no_keys(1)), mentions("more than there are keys"));
  }
  CHECK_THROWS_WITH(sb::attention(x, x, x, {.key_counts = sb::arange<s32>(3)}),
                    mentions("the counts of keys have shape (3)"));
  CHECK_THROWS_WITH(sb::attention(x, x, x, {.window = -1}), mentions("the window is -1"));
}

TEST_CASE("one configured step decodes over a cache that it writes in place") {
  constexpr s64 length = 12;
  const auto q = some({4, length, 8}, 1);
  const auto k = some({2, length, 8}, 2);
  const sb::attention_options options{.causal = true, .window = 5};
  const auto wanted = oracle().eval(sb::attention(q, k, k, options));
  const auto step = [&](auto query, auto key, auto place, auto cache) {
    const auto written = sb::scatter(cache, sb::broadcast_to(place, key.shape()), key, 1);
    sb::attention_options own = options;
    own.key_counts = place + 1;
    return std::tuple(sb::attention(query, written, written, own), written);
  };
  for (const sb::backend* b : backends()) {
    const auto run = b->configure(step, sb::info<float>{{4, 1, 8}}, sb::info<float>{{2, 1, 8}},
                                  sb::info<s32>{}, sb::info<float>{{2, 100, 8}});
    const auto cache =
        b->eval(sb::full<float>({2, 100, 8}, std::numeric_limits<float>::quiet_NaN()));
    const auto y = b->empty<float>({4, 1, 8});
    for (s32 t = 0; t < length; ++t) {
      run.run({y, cache}, b->upload(sb::slice(q, 1, t, t + 1)),
              b->upload(sb::slice(k, 1, t, t + 1)), b->eval(sb::constant(t)), cache);
      check_same_bits("a token", downloaded(*b, y), cpu().eval(part(wanted, 1, t)));
    }
  }
}

TEST_CASE("a scatter in place copies nothing, unless the old values are read too") {
  const sb::opencl& gpu = device();
  const auto cache = gpu.upload({1, 2, 3, 4});
  const auto written = sb::scatter(cache, gpu.upload({2}), gpu.upload({9}), 0);
  const auto launches_of = [&](const sb::tensor<s32>& out) {
    const pretence counted;
    gpu.assign(out, written);
    return s64{counted.launches};
  };
  const s64 with_a_copy = launches_of(gpu.empty<s32>({4}));
  CHECK(launches_of(cache) == with_a_copy - 1);
  CHECK((gpu.download(cache) == xt::xarray<s32>{1, 2, 9, 4}));
  for (const sb::backend* b : backends()) {
    const auto x = b->upload({1, 2, 3, 4});
    b->assign(x, sb::scatter(x, b->upload({1, 2}), sb::slice(x, 0, 0, 2), 0));
    CHECK((b->download(x) == xt::xarray<s32>{1, 1, 2, 4}));
  }
}
