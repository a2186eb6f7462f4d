find_package(benchmark CONFIG REQUIRED)
samebits_find_optional(OpenCVPeer HEADER opencv2/core.hpp SUBFOLDER opencv4 LIBRARIES opencv_core
                       DEFINITIONS SAMEBITS_HAS_OPENCV NEEDED_FOR "OpenCV's benchmarks")
samebits_find_optional(OpenCVImages HEADER opencv2/imgproc.hpp SUBFOLDER opencv4
                       LIBRARIES opencv_imgproc opencv_core DEFINITIONS SAMEBITS_HAS_OPENCV_IMGPROC
                       NEEDED_FOR "OpenCV's camera pipeline")
samebits_find_optional(oneDNN HEADER oneapi/dnnl/dnnl.hpp LIBRARIES dnnl
                       DEFINITIONS SAMEBITS_HAS_ONEDNN NEEDED_FOR "oneDNN's benchmark")
samebits_find_optional(OpenBLAS HEADER openblas_config.h LIBRARIES openblas
                       DEFINITIONS SAMEBITS_HAS_OPENBLAS NEEDED_FOR "OpenBLAS's benchmarks")

add_executable(samebits-bench measure.cpp cpu_peers.cpp elementary_rows.cpp elementwise_rows.cpp
                              job_rows.cpp planner_rows.cpp reduction_rows.cpp runtime_rows.cpp
                              cpu_product_rows.cpp gpu_product_rows.cpp camera_rows.cpp
                              decoder_rows.cpp fixed16_rows.cpp flushing_rows.cpp frozen_rows.cpp
                              indexing_rows.cpp quantized_rows.cpp)
# samebits is measured as most users build it. The peers may use all that this processor has.
target_compile_options(samebits-bench PRIVATE -O2)
target_include_directories(samebits-bench PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(samebits-bench PRIVATE samebits_backends benchmark::benchmark
                      $<TARGET_NAME_IF_EXISTS:OpenCVPeer> $<TARGET_NAME_IF_EXISTS:oneDNN>
                      $<TARGET_NAME_IF_EXISTS:OpenBLAS> $<TARGET_NAME_IF_EXISTS:OpenCVImages>)
# g++ 13 sees a false overflow inside xtensor.
set_source_files_properties(cpu_peers.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-Wno-error")

add_executable(samebits-planned-calls planned_calls.cpp)
target_compile_options(samebits-planned-calls PRIVATE -O2)
target_link_libraries(samebits-planned-calls PRIVATE samebits_backends benchmark::benchmark)

if(TARGET samebits_compiled)
  add_executable(samebits-decode decode.cpp)
  target_link_libraries(samebits-decode PRIVATE samebits::compiled)
endif()

if(TARGET samebits_llm)
  add_executable(samebits-llm-bench llm.cpp)
  target_compile_options(samebits-llm-bench PRIVATE -O2)
  target_include_directories(samebits-llm-bench PRIVATE ${PROJECT_SOURCE_DIR}/tools)
  target_link_libraries(samebits-llm-bench PRIVATE samebits_llm)
endif()

if(TARGET MPI::MPI_CXX)
  add_executable(samebits-mpi-sums mpi_sums.cpp)
  target_compile_options(samebits-mpi-sums PRIVATE -O2)
  target_link_libraries(samebits-mpi-sums PRIVATE samebits_backends MPI::MPI_CXX)
endif()
