find_package(benchmark CONFIG REQUIRED)

add_executable(samebits-bench measure.cpp elementary_rows.cpp elementwise_rows.cpp job_rows.cpp
                              reduction_rows.cpp runtime_rows.cpp)
target_compile_options(samebits-bench PRIVATE -O3 -march=native)
target_include_directories(samebits-bench PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(samebits-bench PRIVATE samebits::samebits benchmark::benchmark)
