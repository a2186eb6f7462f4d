// A region of a cv::Mat, whose rows lie a whole image's pitch apart, without a copy.
#include <opencv2/core.hpp>

#include "../check.hpp"

namespace sb = samebits;
using u8 = std::uint8_t;

/// The matrix as (rows, columns, channels).
template <class T>
sb::tensor<T> view_of(cv::Mat_<cv::Vec<T, 3>>& m) {
  return sb::view_bytes<T>(m.data, {m.rows, m.cols, m.channels()},
                           {m.step[0], m.elemSize(), m.elemSize1()});
}

int main() {
  const auto photo = examples::chelsea();
  cv::Mat3b image(300, 451, reinterpret_cast<cv::Vec3b*>(photo.data()));
  const cv::Rect face(101, 33, 217, 190);
  cv::Mat3b region = image(face);

  cv::Mat3b want = image.clone();
  cv::add(want(face), cv::Scalar::all(90), want(face));
  cv::bitwise_not(want(face), want(face));

  // The reference works on the region where it lies.
  const sb::tensor<u8> pixels = view_of(region);
  sb::cpu().assign(pixels, sb::add(pixels, 90, sb::saturate));

  // A device copies the region's bytes, and no others.
  const sb::opencl gpu;
  gpu.download(gpu.eval(~gpu.upload(pixels)), pixels);

  examples::require(cv::norm(image, want, cv::NORM_INF) == 0, "OpenCV gives the same image");
  return 0;
}
