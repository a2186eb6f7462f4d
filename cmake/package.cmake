# What `cmake --install` and CPack ship: the headers, the sources of samebits::compiled, a CMake
# package and pkg-config files. All of it finds its prefix from its own place, so an install can
# be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/samebits)
set(staging_dir ${PROJECT_BINARY_DIR}/package)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/samebits TYPE INCLUDE COMPONENT samebits
        PATTERN .* EXCLUDE)

# Only samebits::cpu is exported. Whether there is OpenCL is for the user's machine to say, so the
# package file defines samebits::samebits.
set_target_properties(samebits_cpu PROPERTIES EXPORT_NAME cpu)
install(TARGETS samebits_cpu EXPORT samebits INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT samebits NAMESPACE samebits:: FILE samebits-targets.cmake
        DESTINATION ${package_dir} COMPONENT samebits)
write_basic_package_version_file(${staging_dir}/samebits-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/samebits-config.cmake
              ${CMAKE_CURRENT_LIST_DIR}/compiled.cmake ${staging_dir}/samebits-config-version.cmake
        DESTINATION ${package_dir} COMPONENT samebits)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/src DESTINATION ${package_dir} COMPONENT samebits)

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(module samebits samebits-cpu)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/${module}.pc.in ${staging_dir}/${module}.pc @ONLY)
  install(FILES ${staging_dir}/${module}.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig
          COMPONENT samebits)
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME samebits-${PROJECT_VERSION})
  set(CPACK_SOURCE_GENERATOR "")
  include(CPack)
endif()
