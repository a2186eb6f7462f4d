// GGUF files, good and bad. python/tests/llm_files_test.py has Hugging Face folders.
#include <fstream>
#include <functional>
#include <iterator>

#include "llm/small_models.hpp"

using namespace test;
using seeded::gguf_file;

namespace {

std::string bytes_of(const gguf_file& contents) {
  std::ifstream file(saved_model(contents).path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

u64 digest_of(const std::filesystem::path& path, const sb::llm::options& how = {}) {
  return sb::digest(sb::llm::model(cpu(), path, how).logits({1, 2, 3}));
}

u64 digest_of_bytes(const std::string& bytes) {
  const scratch_directory folder;
  std::ofstream(folder.path / "model.gguf", std::ios::binary) << bytes;
  return digest_of(folder.path / "model.gguf");
}

u64 digest_after(const std::function<void(gguf_file&)>& change) {
  gguf_file contents(small_models()[0]);
  change(contents);
  return digest_of(saved_model(contents).path);
}

}  // namespace

TEST_CASE("the data of a GGUF file starts at its own alignment") {
  const u64 usual = digest_after([](gguf_file&) {});
  for (const u32 alignment : {8U, 16U, 4096U}) {
    for (const char* name : {"", "16 bytes of text"}) {
      CHECK(digest_after([&](gguf_file& file) {
              file.settings["general.alignment"] = alignment;
              file.settings["general.name"] = name;
              file.alignment = alignment;
            }) == usual);
    }
  }
}

TEST_CASE("any part of a split file stands for the whole") {
  const gguf_file whole(small_models()[0]);
  const scratch_directory folder;
  const auto path = [&](u32 part) {
    return folder.path / sb::format("módel-0000{}-of-00003.gguf", part + 1);
  };
  for (u32 part = 0; part < 3; ++part) {
    gguf_file own = whole;
    if (part > 0) own.settings.clear();
    own.settings["split.no"] = part;
    own.settings["split.count"] = 3U;
    std::erase_if(own.tensors, [&](const auto& x) { return x.first.size() % 3 != part; });
    own.save(path(part));
  }
  CHECK(digest_of(path(0)) == digest_of(saved_model(whole).path));
  CHECK(digest_of(path(2)) == digest_of(path(0)));
  CHECK(sb::llm::model(cpu(), path(1)).info().files == std::vector{path(0), path(1), path(2)});
  std::filesystem::rename(path(1), folder.path / "other.gguf");
  CHECK_THROWS_WITH(digest_of(path(0)), mentions("00002-of-00003.gguf\": No such file"));
  CHECK_THROWS_WITH(digest_of(folder.path / "other.gguf"),
                    mentions("must end in -00002-of-00003.gguf"));
}

TEST_CASE("a file that is cut short says so, wherever the cut is") {
  const std::string whole = bytes_of(gguf_file(small_models()[0]));
  for (std::size_t length = 4; length + 32 < whole.size(); length += 1 + length / 8)
    CHECK_THROWS_WITH(digest_of_bytes(whole.substr(0, length)), mentions("cut short"));
  CHECK_THROWS_WITH(digest_of_bytes(""), mentions("no GGUF file"));
  CHECK_THROWS_WITH(digest_of_bytes("version https://git-lfs.github.com/spec/v1\n"),
                    mentions("git lfs pull"));
  CHECK_THROWS_WITH(digest_of("no/such.gguf"), mentions("cannot load no/such.gguf: No such file"));
}

TEST_CASE("a size that lies is refused") {
  const std::string whole = bytes_of(gguf_file(small_models()[0]));
  const auto with = [&](std::size_t at, u64 number) {
    return digest_of_bytes(
        std::string(whole).replace(at, 8, reinterpret_cast<const char*>(&number), 8));
  };
  const std::size_t extents = whole.find("blk.0.attn_k.weight") + 19 + 4;
  CHECK_THROWS_WITH(with(4, 1), mentions("GGUF version is 1"));
  CHECK_THROWS_WITH(with(8, u64{1} << 60), mentions("tensors"));
  CHECK_THROWS_WITH(with(16, ~u64{0}), mentions("settings"));
  CHECK_THROWS_WITH(with(24, u64{1} << 40), mentions("a size is wrong"));
  CHECK_THROWS_WITH(with(extents, u64{1} << 62), mentions("impossible shape"));
  CHECK_THROWS_WITH(with(extents, 33), mentions("not whole blocks of Q4_0"));
  CHECK_THROWS_WITH(with(extents + 8, 64), mentions("overlap"));
  CHECK_THROWS_WITH(with(extents + 8, 16),
                    mentions("has shape (16, 96), but the settings ask for (32, 96)"));
  CHECK_THROWS_WITH(with(extents + 20, ~u64{31}), mentions("a size is wrong"));
}

TEST_CASE("a model that we would get wrong is refused by name") {
  const auto set = [](const char* key, auto value) {
    return digest_after([&](gguf_file& file) { file.settings[key] = value; });
  };
  CHECK_THROWS_WITH(
      set("general.architecture", "mamba"),
      mentions("its family is \"mamba\", and we run only llama, qwen2, qwen3, gemma3"));
  CHECK_THROWS_WITH(set("llama.expert_count", 8U), mentions("mixture of experts"));
  CHECK_THROWS_WITH(set("llama.rope.scaling.type", "yarn"), mentions("rotary scaling is \"yarn\""));
  CHECK_THROWS_WITH(set("llama.block_count", 1U << 20), mentions("at most 1024"));
  CHECK_THROWS_WITH(set("llama.block_count", 3U), mentions("no tensor \"blk.2.attn_norm.weight\""));
  CHECK_THROWS_WITH(set("llama.block_count", 1U), mentions("a tensor \"blk.1."));
  CHECK_THROWS_WITH(set("llama.attention.head_count", 0U),
                    mentions("\"llama.attention.head_count\" must be a whole number"));
  CHECK_THROWS_WITH(set("llama.attention.head_count_kv", 2U), mentions("3 heads cannot share 2"));
  CHECK_THROWS_WITH(set("llama.rope.freq_base", "high"), mentions("must be a positive number"));
  CHECK_THROWS_WITH(
      digest_after([](gguf_file& file) { file.tensors["output.weight"].is = seeded::type{11}; }),
      mentions("\"output.weight\" has the type \"Q3_K\""));
}

TEST_CASE(
    "a model that cannot fit is refused before it loads, and one that fits shows its progress") {
  const saved_model file(small_models()[0]);
  std::vector<s64> told;
  s64 total = 0;
  const auto note = [&](s64 done, s64 all) {
    told.push_back(done);
    total = all;
  };
  CHECK_THROWS_WITH(digest_of(file.path, {.memory = 100000, .on_progress = note}),
                    mentions("does not fit in 100000 bytes"));
  CHECK_THROWS_WITH(digest_of(file.path, {.context = 4096, .memory = 500000, .on_progress = note}),
                    mentions("the keys of 4096 tokens"));
  CHECK_THROWS_WITH(digest_of(file.path, {.context = 4097, .on_progress = note}),
                    mentions("the model allows 4096"));
  CHECK_THROWS_WITH(digest_of(file.path, {.cache_dtype = sb::any_dtype::of<double>()}),
                    mentions("the cache's dtype"));
  CHECK_THROWS_WITH(digest_of(file.path, {.chunk = 0}), mentions("the chunk is 0"));
  CHECK(told.empty());
  const sb::llm::model model(cpu(), file.path, {.on_progress = note});
  REQUIRE(told.size() > 10);
  CHECK(std::ranges::is_sorted(told));
  CHECK(told.back() == total);
  CHECK(total == model.info().weight_bytes);
  CHECK(static_cast<double>(total) <
        1.05 * static_cast<double>(std::filesystem::file_size(file.path)));
}
