#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/harness.hpp"

namespace test {
namespace {

using sb::detail::array;
using sb::detail::flat_graph;
using sb::detail::node_ptr;

/// `x`'s memory from its lowest element to its highest, as bytes.
sb::tensor<u8> bytes_of(const array& x) {
  const auto [low, high] = x.layout.span();
  const std::int64_t size = size_of(x.type);
  auto flat = sb::detail::layout::dense({(high - low) * size});
  flat.offset = low * size;
  return sb::tensor<u8>({x.memory, flat, sb::detail::dtype::u8});
}

/// A host array on `to`, with the same strides and the same offset within 64 elements.
array copy_to(const sb::backend& to, const array& x) {
  if (x.bytes() == 0) return x;
  const std::int64_t low = x.layout.span().first;
  const std::int64_t lead = low & 63;
  const sb::tensor<u8> bytes = bytes_of(x);
  std::vector<u8> padded(static_cast<std::size_t>(lead * size_of(x.type)));
  padded.insert(padded.end(), bytes.data(), bytes.data() + bytes.size());
  const array copy = to.upload(padded).untyped();
  array moved{copy.memory, x.layout, x.type};
  moved.layout.offset += copy.layout.offset / size_of(x.type) + lead - low;
  return moved;
}

/// A dense array of `from`, on the host.
array fetch(const sb::backend& from, const array& x) {
  array host = sb::detail::allocate_dense(x.type, x.shape());
  if (x.bytes() > 0) from.download(bytes_of(x), bytes_of(host));
  return host;
}

/// Evaluates on `on`. Leaves that show the same tensor become one, as a caller's variable would.
std::vector<array> run(const sb::backend& on, const std::vector<node_ptr>& values) {
  const flat_graph graph(values);
  std::map<std::string, node_ptr> leaves;
  const auto roots = graph.rebuild([&](const sb::detail::node& x, std::vector<node_ptr> operands) {
    const auto* leaf = x.as<sb::detail::leaf_node>();
    if (leaf == nullptr) return x.with(std::move(operands));
    sb::detail::key identity;
    identity << leaf->data.data() << x << leaf->data.layout.strides;
    node_ptr& copy = leaves[identity.bytes()];
    if (!copy) copy = make_leaf(copy_to(on, leaf->data));
    return copy;
  });
  std::vector<array> results = on.eval_untyped(roots);
  for (array& result : results) result = fetch(on, result);
  return results;
}

std::uint64_t bits_at(const array& x, std::int64_t index) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, x.memory->host + x.layout.position(index) * size_of(x.type),
              facts(x.type).size);
  return bits;
}

std::string show(sb::detail::dtype type, std::uint64_t bits) {
  using sb::detail::dtype;
  const std::string pattern = sb::detail::hex(bits, facts(type).size);
  const auto with = [&](auto value) { return sb::format("{} ({})", pattern, value); };
  const auto spare = 64 - 8 * size_of(type);
  switch (type) {
    case dtype::f16: return with(float{sb::half::from_bits(static_cast<u16>(bits))});
    case dtype::bf16: return with(float{sb::bfloat16::from_bits(static_cast<u16>(bits))});
    case dtype::f32: return with(std::bit_cast<float>(static_cast<u32>(bits)));
    case dtype::f64: return with(std::bit_cast<double>(bits));
    case dtype::s8:
    case dtype::s16:
    case dtype::s32:
    case dtype::s64: return with(static_cast<s64>(bits << spare) >> spare);
    default: return with(bits);
  }
}

/// The scalars of `value`, and the elements at `index` of those inputs that broadcast to it.
std::string inputs_at(const node_ptr& value, std::int64_t index) {
  const flat_graph graph({value});
  std::string text;
  for (const sb::detail::node* x : graph.nodes()) {
    const auto* leaf = x->as<sb::detail::leaf_node>();
    if (const auto* scalar = x->as<sb::detail::constant_node>()) {
      text += sb::format("\n  scalar {} {}", facts(x->type).name, show(x->type, scalar->bits));
    } else if (leaf != nullptr) {
      text += sb::format("\n  input  {} {}, strides {}", facts(x->type).name, x->shape.str(),
                         leaf->data.layout.strides.str());
      if (!sb::detail::broadcasts_to(x->shape, value->shape)) continue;
      const array broadcast = leaf->data.with(leaf->data.layout.broadcast("report", value->shape));
      text += ": " + show(x->type, bits_at(broadcast, index));
    }
  }
  return text;
}

sb::dims coordinates(const sb::shape& shape, std::int64_t index) {
  sb::dims at = shape;
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    at[axis] = index % shape[axis];
  }
  return at;
}

/// Empty if all bits agree. `source` may be null.
std::string mismatch(const array& got, const array& wanted, const node_ptr& source) {
  if (got.type != wanted.type || got.shape() != wanted.shape()) {
    return sb::format("got {} {}, wanted {} {}", facts(got.type).name, got.shape().str(),
                      facts(wanted.type).name, wanted.shape().str());
  }
  const bool flat = got.layout.is_dense() && wanted.layout.is_dense();
  const auto bytes = static_cast<std::size_t>(got.bytes());
  if (bytes == 0 || (flat && std::memcmp(got.data(), wanted.data(), bytes) == 0)) return {};

  std::vector<std::int64_t> differing;
  for (std::int64_t i = 0; i < got.shape().count(); ++i) {
    if (bits_at(got, i) != bits_at(wanted, i)) differing.push_back(i);
  }
  if (differing.empty()) return {};
  const std::int64_t first = differing.front();
  return sb::format(
      "{} elements of {} {} differ, from {} to {}\n  got    {}\n  wanted {}{}", differing.size(),
      facts(got.type).name, got.shape().str(), coordinates(got.shape(), first).str(),
      coordinates(got.shape(), differing.back()).str(), show(got.type, bits_at(got, first)),
      show(got.type, bits_at(wanted, first)), source ? inputs_at(source, first) : "");
}

void report(const std::string& what, const std::string& difference) {
  if (difference.empty()) {
    SUCCEED(what);
  } else {
    FAIL_CHECK(what << ": " << difference);
  }
}

/// (row, wanted row, x, otherwise): the bits of x in the wanted row. Only devices run it.
template <class Bits>
constexpr sb::detail::op choose_row() {
  sb::detail::op choose{};
  choose.name = "choose_row";
  choose.result = sb::detail::dtype_for<Bits>;
  choose.opencl = [](const std::string* x) {
    return sb::format("{1} == {2} ? as_{0}({3}) : as_{0}({4})", sb::opencl_type<Bits>, x[0], x[1],
                      x[2], x[3]);
  };
  choose.opencl_flushing = choose.opencl;
  return choose;
}

/// The bits of `values`, of one length and element size, as the first rows of a matrix. One loop
/// computes them all, which builds several times faster than a loop for each.
node_ptr stacked(const std::vector<node_ptr>& values, const sb::tensor<u8>& rows) {
  static constexpr std::array choosers{choose_row<u8>(), choose_row<u16>(), choose_row<u32>(),
                                       choose_row<u64>()};
  const node_ptr row = sb::detail::node_of(rows);
  node_ptr matrix = values[0];
  for (std::size_t i = 0; i < values.size(); ++i) {
    matrix = make_map(choosers.at(std::countr_zero(facts(values[i]->type).size)),
                      {row, sb::constant(static_cast<u8>(i)).untyped(), values[i], matrix});
  }
  return matrix;
}

std::vector<array> run_packed(const sb::backend& on, const std::vector<node_ptr>& roots) {
  using length_and_size = std::pair<std::int64_t, std::int64_t>;
  const auto kind = [](const node_ptr& x) {
    return length_and_size(x->shape.count(), size_of(x->type));
  };
  std::map<length_and_size, std::vector<node_ptr>> groups;
  std::vector<std::int64_t> row_of;
  for (const node_ptr& root : roots) {
    row_of.push_back(std::ssize(groups[kind(root)]));
    groups[kind(root)].push_back(root);
  }
  // Matrices of one height share a kernel.
  const std::int64_t height = *std::max_element(row_of.begin(), row_of.end()) + 1;
  const auto rows = generate<u8>({height, 1}, [](int i) { return i; });
  std::vector<node_ptr> matrices;
  matrices.reserve(groups.size());
  for (const auto& [key, values] : groups) matrices.push_back(stacked(values, rows));
  const std::vector<array> computed = run(on, matrices);

  std::vector<array> results;
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const array& matrix = computed[std::distance(groups.begin(), groups.find(kind(roots[i])))];
    auto row = sb::detail::layout::dense(roots[i]->shape);
    row.offset = row_of[i] * roots[i]->shape.count();
    results.push_back({matrix.memory, row, roots[i]->type});
  }
  return results;
}

void check_with(decltype(run) runner, const subjects& all, const styles& devices) {
  std::vector<node_ptr> roots;
  for (const subject& s : all) roots.push_back(s.value);
  const std::vector<array> on_host = oracle().eval_untyped(roots);
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].expected) continue;
    report(all[i].label + ", on the oracle", mismatch(on_host[i], *all[i].expected, roots[i]));
  }
  const auto compare = [&](const std::string& name, const std::vector<array>& got) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      report(sb::format("{}, on {} against the oracle", all[i].label, name),
             mismatch(got[i], on_host[i], roots[i]));
    }
  };
  compare("sb::cpu", cpu().eval_untyped(roots));
  compare("sb::cpu with narrow vectors and 3 threads",
          sb::cpu({.threads = 3, .vectors = sb::vectors::narrow}).eval_untyped(roots));
  for (const style how : tried(devices))
    compare(describe(how), runner(*backends({how}).back(), roots));
}

}  // namespace

void check(const subjects& all, const styles& devices) { check_with(run, all, devices); }

void check_packed(const subjects& all, const styles& devices) {
  check_with(run_packed, all, devices);
}

void check_same_bits(const std::string& label, const array& got, const array& wanted) {
  report(label, mismatch(got, wanted, nullptr));
}

}  // namespace test
