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
set(llvm_shared ${llvm_libdir}/libLLVM.so)

# Linked statically, LLVM takes half the memory, and neither it nor its libstdc++ can clash with
# another copy in the process.
find_library(ZLIB_LIBRARY z)
find_library(ZSTD_LIBRARY zstd)
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libstdc++.a
                OUTPUT_VARIABLE cxx_library OUTPUT_STRIP_TRAILING_WHITESPACE)
set(can_link_statically OFF)
if(ZLIB_LIBRARY AND ZSTD_LIBRARY AND IS_ABSOLUTE "${cxx_library}" AND NOT TEXC_SANITIZE
   AND EXISTS ${llvm_libdir}/libLLVMCore.a)
  set(can_link_statically ON)
endif()
option(TEXC_STATIC_LLVM "Link LLVM into libtexc, hidden" ${can_link_statically})

if(TEXC_STATIC_LLVM)
  texc_require(${can_link_statically} "more to link LLVM statically" "g++ zlib1g-dev libzstd-dev")
  execute_process(COMMAND ${LLVM_CONFIG} --link-static --libfiles x86 aarch64 orcjit passes
                  OUTPUT_VARIABLE llvm_archives COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")
  add_library(texc_llvm_static INTERFACE)
  target_link_libraries(texc_llvm_static INTERFACE ${llvm_archives} ${ZLIB_LIBRARY} ${ZSTD_LIBRARY}
                                                   ${cxx_library} m ${CMAKE_DL_LIBS})
  target_link_options(texc_llvm_static INTERFACE LINKER:--gc-sections)
  # Only libtexc: the test programs link much faster with the shared one.
  target_link_libraries(texc_llvm INTERFACE
      $<IF:$<STREQUAL:$<TARGET_PROPERTY:NAME>,texc_shared>,texc_llvm_static,${llvm_shared}>)
else()
  target_link_libraries(texc_llvm INTERFACE ${llvm_shared})
endif()
