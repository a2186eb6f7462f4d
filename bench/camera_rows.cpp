// The stages of a 1080p camera pipeline. With OpenCV, each row's baseline is OpenCV's way to do the
// same, on the same cores. Without, it is a copy.
#include <cstdlib>
#include <memory>

#include "darkroom.hpp"
#include "measure.hpp"
#include "samebits/samebits.hpp"

#ifdef SAMEBITS_HAS_OPENCV_IMGPROC
#include <opencv2/imgproc.hpp>
#endif

namespace bench {
namespace {

enum class stage : u8 { demosaic, colour_matrix, gamma, unsharp_mask, resize, equalize, whole };

sb::shape input_of(stage s) {
  if (s == stage::demosaic || s == stage::whole) return {1080, 1920};
  return s == stage::equalize ? sb::shape{720, 1280, 3} : sb::shape{1080, 1920, 3};
}

results ours(stage s, inputs& in) {
  const auto x = in.random<u8>(input_of(s));
  const auto matrix = in.backend().upload(sb::view(darkroom::saturation.data(), {3, 3}));
  const auto gamma = in.backend().eval(darkroom::gamma_table(2.2F));
  switch (s) {
    case stage::demosaic: return darkroom::demosaic(x);
    case stage::colour_matrix: return darkroom::mix_colours(x, matrix);
    case stage::gamma: return darkroom::look_up(x, gamma);
    case stage::unsharp_mask: return darkroom::sharpen(x);
    case stage::resize: return darkroom::shrink(x, 720, 1280);
    case stage::equalize: return darkroom::equalize(x);
    case stage::whole: break;
  }
  return darkroom::develop(x, matrix, gamma);
}

#ifdef SAMEBITS_HAS_OPENCV_IMGPROC
/// Each stage keeps its output from run to run, as ours do.
class opencv_pipeline {
 public:
  const cv::Mat& run(stage s, const cv::Mat& x) {
    cv::Mat& y = outputs_.at(static_cast<std::size_t>(s));
    switch (s) {
      case stage::demosaic: cv::cvtColor(x, y, cv::COLOR_BayerBG2RGB); break;
      case stage::colour_matrix:
        cv::transform(x, y, cv::Matx33f(darkroom::saturation.data()));
        break;
      case stage::gamma: cv::LUT(x, cv::Mat(1, 256, CV_8U, gamma_.data()), y); break;
      case stage::unsharp_mask:
        cv::GaussianBlur(x, blurred_, {5, 5}, 0);
        cv::addWeighted(x, 2, blurred_, -1, 0, y);
        break;
      case stage::resize: cv::resize(x, y, {1280, 720}); break;
      case stage::equalize: cv::equalizeHist(x.reshape(1), y); break;
      case stage::whole:
        y = x;
        for (u8 k = 0; k < static_cast<u8>(stage::whole); ++k) y = run(stage{k}, y);
    }
    return y;
  }

 private:
  sb::tensor<u8> gamma_ = sb::cpu().eval(darkroom::gamma_table(2.2F));
  std::array<cv::Mat, 7> outputs_;
  cv::Mat blurred_;
};

contest against_opencv(stage s, const sb::backend& on) {
  checked_on_device([=](inputs& in) { return ours(s, in); });
  inputs in(on, 0);
  const results x = ours(s, in);
  const auto same = inputs(all_cores(), 0).random<u8>(input_of(s));
  const cv::Mat image(int(same.shape()[0]), int(same.shape()[1]),
                      same.rank() == 2 ? CV_8UC1 : CV_8UC3, same.data());
  const auto theirs = std::make_shared<opencv_pipeline>();

  // OpenCV rounds in its own ways, and repeats the edge where we mirror it.
  const sb::tensor<u8> got(on.download_untyped(on.eval_untyped(x.roots)[0]));
  const auto wanted = sb::view(theirs->run(s, image).data, got.shape());
  const float far = all_cores().item(sb::mean(sb::cast<u8>(sb::absdiff(got, wanted) > 4)));
  if (far > 0.02F) throw std::runtime_error("OpenCV does other work");
  return {evaluation(on, x),
          {[=, keep = same] { theirs->run(s, image); }},
          bytes_of(x),
          {{"differ", 100 * all_cores().item(sb::mean(sb::cast<u8>(got != wanted)))}},
          true};
}
#endif

void add_stage(const std::string& name, stage s) {
#ifdef SAMEBITS_HAS_OPENCV_IMGPROC
  if (!device_is_gpu()) {
    const int target = s == stage::whole ? 100 : 50;
    add_contest("cpu/camera/" + name, target, [=] { return against_opencv(s, all_cores()); });
    return add_contest("device/camera/" + name, target,
                       [=] { return against_opencv(s, device()); });
  }
#endif
  add_row("camera/" + name, 0, [=](inputs& in) { return ours(s, in); });
}

}  // namespace

void add_camera_rows() {
  add_stage("demosaic", stage::demosaic);
  add_stage("colour_matrix", stage::colour_matrix);
  add_stage("gamma", stage::gamma);
  add_stage("unsharp_mask", stage::unsharp_mask);
  add_stage("resize", stage::resize);
  add_stage("equalize", stage::equalize);
  add_stage("whole", stage::whole);
}

}  // namespace bench
