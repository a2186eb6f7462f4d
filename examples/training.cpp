// Trains a small network to tell three spirals apart, to the same weights on every backend.
#include "check.hpp"

namespace sb = samebits;
using expr = sb::expr<float>;

constexpr int points = 300;
constexpr int classes = 3;
constexpr int hidden = 32;

expr logits_of(const expr& x, const expr& w1, const expr& b1, const expr& w2) {
  return sb::matmul(sb::gelu(sb::matmul(x, w1) + b1), w2);
}

std::uint64_t train(const sb::backend& b) {
  const auto labels = b.eval(sb::reshape(sb::arange<int>(points) % classes, {points, 1}));
  const expr radius = sb::random_uniform({points, 1}, 1) + 0.1F;
  const expr angle = 5 * radius + 2.1F * sb::cast<float>(labels);
  const auto x = b.eval(radius * sb::concatenate(1, sb::cos(angle), sb::sin(angle)));

  // One function is the forward pass, the backward pass and the update.
  const auto step = [&](const expr& w1, const expr& b1, const expr& w2) {
    const expr likelihoods = sb::log_softmax(logits_of(x, w1, b1, w2), 1);
    const expr loss = -sb::mean(sb::take_along_axis(likelihoods, labels, 1));
    const auto [dw1, db1, dw2] = sb::grad(loss, w1, b1, w2);
    constexpr float rate = 0.5F;
    return std::tuple(w1 - rate * dw1, b1 - rate * db1, w2 - rate * dw2, loss);
  };
  const auto [w1, b1, w2] =
      b.eval(3 * sb::random_normal({2, hidden}, 2), sb::random_normal({hidden}, 3),
             0.1F * sb::random_normal({hidden, classes}, 4));
  const auto loss = b.empty<float>({});
  const auto planned = b.configure(step, sb::info<float>{w1.shape()}, sb::info<float>{b1.shape()},
                                   sb::info<float>{w2.shape()});
  for (int i = 0; i <= 600; ++i) {
    planned.run({w1, b1, w2, loss}, w1, b1, w2);
    if (i % 200 == 0) std::printf("step %3d: loss %.4f\n", i, static_cast<double>(b.item(loss)));
  }

  const auto guesses = sb::argmax(logits_of(x, w1, b1, w2), 1, sb::keepdims);
  examples::require(b.item(sb::all(sb::cast<int>(guesses) == labels)), "it knows every point");
  return examples::digest_of(b, w1, b1, w2);
}

int main() { return examples::check(train, 0xeb680f7557220e04); }
