# Finds what texc needs, or says which Debian package has it.

function(texc_require found what package)
  if(NOT found)
    message(FATAL_ERROR "texc needs ${what}. On Debian or Ubuntu: sudo apt-get install ${package}")
  endif()
endfunction()

find_package(Threads REQUIRED)

find_package(EXPAT QUIET)
texc_require("${EXPAT_FOUND}" expat libexpat1-dev)

find_path(CJSON_INCLUDE_DIR cjson/cJSON.h)
find_library(CJSON_LIBRARY cjson)
texc_require("${CJSON_INCLUDE_DIR}" cJSON libcjson-dev)
add_library(texc_cjson INTERFACE)
target_include_directories(texc_cjson SYSTEM INTERFACE ${CJSON_INCLUDE_DIR})
target_link_libraries(texc_cjson INTERFACE ${CJSON_LIBRARY})

find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22 llvm-config)
texc_require("${LLVM_CONFIG}" "LLVM 19 or later" llvm-19-dev)
foreach(query version includedir libdir)
  execute_process(COMMAND ${LLVM_CONFIG} --${query} OUTPUT_VARIABLE llvm_${query}
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
endforeach()
if(llvm_version VERSION_LESS 19 OR NOT EXISTS ${llvm_includedir}/llvm-c/Core.h)
  unset(LLVM_CONFIG CACHE)
  texc_require(FALSE "LLVM 19 or later, with its headers" llvm-19-dev)
endif()
add_library(texc_llvm INTERFACE)
target_include_directories(texc_llvm SYSTEM INTERFACE ${llvm_includedir})
if(TEXC_STATIC_LLVM)
  execute_process(COMMAND ${LLVM_CONFIG} --link-static --libfiles x86 aarch64 orcjit passes
                  OUTPUT_VARIABLE llvm_archives COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")
  find_library(ZLIB_LIBRARY z)
  texc_require("${ZLIB_LIBRARY}" "zlib to link LLVM statically" zlib1g-dev)
  find_library(ZSTD_LIBRARY zstd)
  texc_require("${ZSTD_LIBRARY}" "zstd to link LLVM statically" libzstd-dev)
  target_link_libraries(texc_llvm INTERFACE ${llvm_archives} ${ZLIB_LIBRARY} ${ZSTD_LIBRARY} stdc++
                                            m ${CMAKE_DL_LIBS})
  target_link_options(texc_llvm INTERFACE LINKER:--gc-sections)
else()
  target_link_libraries(texc_llvm INTERFACE ${llvm_libdir}/libLLVM.so)
endif()
