#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "samebits/codegen/kernel.hpp"
#include "samebits/opencl/device.hpp"
#include "samebits/opencl/disk_cache.hpp"
#include "samebits/opencl/process.hpp"
#include "samebits/opencl/ptx_edits.hpp"
#include "samebits/support/bounded_cache.hpp"
#include "samebits/support/float_environment.hpp"
#include "samebits/support/paths.hpp"
#include "samebits/support/system.hpp"
#include "samebits/support/thread_pool.hpp"

namespace samebits::detail {

/// When a new program goes to the disk cache. PoCL makes its machine code only at a kernel's first
/// launch, so a binary that is taken before that spares a later process only half of the work.
enum class saving : std::uint8_t { at_once, after_a_run };

/// Builds each source once.
class program_store {
 public:
  program_store(command_source& owner, const compute::command_queue& queue,
                const device_profile& profile, const opencl_options& options)
      : owner_(owner),
        context_(queue.get_context()),
        device_(queue.get_device()),
        flags_(flags_for(device_, profile)),
        flushes_(is_asked_to_flush(options)),
        on_build_(options.on_build) {
    const auto directory =
        options.cache_dir.value_or(path_of(os::variable("SAMEBITS_CACHE_DIR").value_or("")));
    if (!directory.empty()) disk_.emplace(directory, options.cache_bytes);
  }

  /// A new object for each of these kernels. Sources that are new are built side by side.
  vector<compute::kernel> objects_for(std::span<const kernel> kernels, saving when) {
    const std::lock_guard lock(mutex_);
    const default_float_environment environment;
    return translating_errors("build", [&] {
      std::unordered_map<std::string_view, compute::program> programs;
      vector<const std::string*> missing;
      for (const kernel& k : kernels) {
        const compute::program* known = built_.find(k.source);
        const bool is_new =
            programs.try_emplace(k.source, known ? *known : compute::program()).second;
        if (is_new && known == nullptr) missing.push_back(&k.source);
      }
      vector<compute::program> made = build_all(missing, when);
      for (std::size_t i = 0; i < missing.size(); ++i)
        programs[*missing[i]] =
            built_.insert(*missing[i], std::move(made[i]), bytes_in_driver + missing[i]->size());

      vector<compute::kernel> objects;
      objects.reserve(kernels.size());
      for (const kernel& k : kernels)
        objects.push_back(programs[k.source].create_kernel(std::string(kernel_name)));
      return objects;
    });
  }

  /// The largest work group that `kernel` takes, which was built from `written`. Its registers can
  /// keep that below the device's limit, and the driver can add to its local memory.
  std::size_t largest_group(const compute::kernel& kernel, const detail::kernel& written) const {
    return translating_errors("build", [&] {
      const auto items =
          kernel.get_work_group_info<std::size_t>(device_, CL_KERNEL_WORK_GROUP_SIZE);
      const auto local = kernel.get_work_group_info<cl_ulong>(device_, CL_KERNEL_LOCAL_MEM_SIZE);
      const bool fits = local <= device_.local_memory_size() || is_for_hopper(written.source);
      // NVIDIA answers 256 for every kernel, though its compiler makes room for the size that is
      // required.
      const bool takes_more = items == 256 && compute_capability(device_).first > 0;
      return fits ? takes_more ? std::max(items, written.work_group) : items
                  : std::min(items, written.work_group / 2);
    });
  }

  bool has_unsaved() const { return has_unsaved_; }

  void save() {
    const std::lock_guard lock(mutex_);
    const default_float_environment environment;
    has_unsaved_ = false;
    translating_errors("build", [&] { save_all(std::exchange(unsaved_, {})); });
    process::renew_exit_handler();
  }

  program_counts counts() const { return {compiled_, loaded_}; }

 private:
  using sourced_programs = vector<std::pair<std::string, compute::program>>;

  static std::string flags_for(const compute::device& device, const device_profile& profile) {
    std::string flags = "-w";
    if (profile.library.native_divide) flags += " -cl-fp32-correctly-rounded-divide-sqrt";
    // Only kernels in a GPU's style have barriers, and a CPU gets those only on request.
    if (profile.gpu() && miscompiles_barriers(device)) flags += " -cl-opt-disable";
    return flags;
  }

  /// A CPU's driver would flush doubles too, which no real device does.
  std::string flags_for(const std::string& source) const {
    const bool flushes = flushes_ && names_in(source, "double").empty();
    return flushes ? flags_ + " -cl-denorms-are-zero" : flags_;
  }

  vector<compute::program> build_all(const vector<const std::string*>& sources, saving when) {
    if (sources.empty()) return {};
    vector<compute::program> made(sources.size());
    if (disk_) side_by_side(sources.size(), [&](std::size_t i) { made[i] = load(*sources[i]); });
    vector<std::size_t> missing;
    for (std::size_t i = 0; i < made.size(); ++i) {
      if (made[i].get() == nullptr) missing.push_back(i);
    }
    if (!missing.empty()) report(0, missing.size() * (disk_ ? 2 : 1));
    side_by_side(missing.size(), [&](std::size_t k) {
      made[missing[k]] = compile(*sources[missing[k]]);
      report(1, 0);
    });
    sourced_programs to_save;
    for (std::size_t k = 0; disk_ && k < missing.size(); ++k)
      (when == saving::at_once ? to_save : unsaved_)
          .emplace_back(*sources[missing[k]], made[missing[k]]);
    has_unsaved_ = !unsaved_.empty();
    save_all(to_save);
    vector<std::size_t> hashes(sources.size());
    for (std::size_t i = 0; i < sources.size(); ++i) hashes[i] = hash_of(*sources[i]);
    process::allow(owner_, hashes);
    process::renew_exit_handler();
    return made;
  }

  static std::size_t hash_of(const std::string& source) { return std::hash<std::string>()(source); }

  void save_all(const sourced_programs& all) {
    if (all.empty()) return;
    vector<std::size_t> hashes(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) hashes[i] = hash_of(all[i].first);
    vector<std::string> binaries(all.size());
    process::while_none_runs(hashes, [&] {
      side_by_side(all.size(), [&](std::size_t i) { binaries[i] = binary_of(all[i].second); });
    });
    for (std::size_t i = 0; i < all.size(); ++i) {
      disk_->store(key_on_disk(all[i].first), binaries[i]);
      report(1, 0);
    }
  }

  void report(std::size_t more_done, std::size_t more_to_do) {
    const std::lock_guard lock(reporting_);
    if (on_build_) on_build_(steps_done_ += more_done, steps_ += more_to_do);
  }

  void side_by_side(std::size_t count, function_ref<void(std::size_t)> work) const {
    std::atomic<std::size_t> next = 0;
    const int helpers = std::clamp(static_cast<int>(count), 1, builders_) - 1;
    thread_pool(helpers).run(helpers, [&] {
      for (std::size_t i = next++; i < count; i = next++) {
        interruption::point();
        work(i);
      }
    });
  }

  std::string key_on_disk(const std::string& source) const {
    const compute::platform platform = device_.platform();
    return join({platform.name(), platform.version(), device_.name(), device_.version(),
                 device_.driver_version(), flags_for(source), source},
                "\n");
  }

  /// Null if the disk cache has none that the driver takes.
  compute::program load(const std::string& source) {
    const auto binary = disk_->load(key_on_disk(source));
    const auto program = binary ? from_binary(*binary, source) : std::nullopt;
    if (program) ++loaded_;
    return program.value_or(compute::program());
  }

  /// For our device alone: the context may hold others.
  bool build(const compute::program& program, const std::string& source) const {
    auto* const id = device_.id();
    const auto turn = in_parallel_ ? std::unique_lock<std::mutex>() : process::lock_compiler();
    return clBuildProgram(program, 1, &id, flags_for(source).c_str(), nullptr, nullptr) ==
           CL_SUCCESS;
  }

  compute::program compile(const std::string& source) {
    auto program = compute::program::create_with_source(source, context_);
    const bool is_built = build(program, source);
    const bool needs_hopper = edits_ptx_ && is_for_hopper(source);
    if (!is_built && !needs_hopper) {
      fail("build", "{} could not compile a kernel; explain() shows its source. The log:\n{}",
           device_.name(), program.get_build_info<std::string>(CL_PROGRAM_BUILD_LOG, device_));
    }
    const std::string ptx = edits_ptx_ && is_built ? binary_of(program) : "";
    if (needs_hopper || risks_lost_negation(ptx)) {
      const auto edited = from_binary(needs_hopper ? with_hopper_instructions(ptx) : ptx, source);
      if (!edited && needs_hopper) throw hopper_refused();
      if (!edited) fail("build", "{} does not take back its own binary", device_.name());
      program = *edited;
    }
    ++compiled_;
    return program;
  }

  /// One that an earlier release has saved is mended too.
  std::optional<compute::program> from_binary(std::string binary, const std::string& source) {
    if (edits_ptx_ && risks_lost_negation(binary))
      binary = with_negations_hidden(std::move(binary));
    auto* const id = device_.id();
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const compute::program program(
        clCreateProgramWithBinary(context_, 1, &id, &size, &bytes, nullptr, nullptr), false);
    if (program.get() == nullptr || !build(program, source)) return std::nullopt;
    return program;
  }

  std::string binary_of(const compute::program& program) const {
    const auto devices = program.get_info<std::vector<cl_device_id>>(CL_PROGRAM_DEVICES);
    const auto sizes = program.get_info<std::vector<std::size_t>>(CL_PROGRAM_BINARY_SIZES);
    vector<std::string> binaries(sizes.size());
    vector<char*> targets;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      binaries[i].resize(sizes[i]);
      targets.push_back(binaries[i].data());
    }
    check("build", clGetProgramInfo(program, CL_PROGRAM_BINARIES, targets.size() * sizeof(char*),
                                    targets.data(), nullptr));
    const auto ours = std::find(devices.begin(), devices.end(), device_.id()) - devices.begin();
    return binaries[static_cast<std::size_t>(ours)];
  }

  /// A guess at what a driver keeps for a program, besides its source.
  static constexpr std::size_t bytes_in_driver = 32 << 10;

  command_source& owner_;
  compute::context context_;
  compute::device device_;
  std::string flags_;
  bool flushes_;
  decltype(opencl_options::on_build) on_build_;
  std::optional<disk_cache> disk_;
  bool edits_ptx_ = compute_capability(device_).first >= 9;
  bool in_parallel_ = builds_in_parallel(device_);
  int builders_ = in_parallel_ ? os::usable_cores() : 1;

  std::mutex reporting_;
  std::size_t steps_done_ = 0;
  std::size_t steps_ = 0;

  std::mutex mutex_;
  bounded_cache<compute::program> built_;
  sourced_programs unsaved_;
  std::atomic<bool> has_unsaved_ = false;
  std::atomic<std::int64_t> compiled_ = 0;
  std::atomic<std::int64_t> loaded_ = 0;
};

}  // namespace samebits::detail
