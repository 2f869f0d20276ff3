# texc_install_licence(FOLDER NAME PACKAGE...): a library that ships inside texc brings its licence,
# from the first of these system packages that has one.
function(texc_install_licence folder name)
  find_file(${name}_LICENCE NAMES copyright LICENSE.TXT LICENSE PATHS /usr/share/doc /usr/share/licenses
            PATH_SUFFIXES ${ARGN} NO_DEFAULT_PATH DOC "The licence of ${name}")
  if(${name}_LICENCE)
    file(REAL_PATH ${${name}_LICENCE} text)
    install(FILES ${text} DESTINATION ${folder} RENAME LICENSE.${name})
  else()
    message(WARNING "Give -D${name}_LICENCE=FILE before you distribute this build, which holds ${name}.")
  endif()
endfunction()

include(GNUInstallDirs)
string(REGEX MATCH "^[0-9]+" llvm_major ${llvm_version})
set(llvm_packages llvm-${llvm_major}-dev llvm${llvm_major}-libs llvm-libs llvm)
if(SKBUILD) # repairing the wheel copies cJSON and zstd in
  texc_install_licence(${SKBUILD_METADATA_DIR}/licenses LLVM ${llvm_packages})
  texc_install_licence(${SKBUILD_METADATA_DIR}/licenses CJSON libcjson-dev cjson)
  texc_install_licence(${SKBUILD_METADATA_DIR}/licenses ZSTD libzstd-dev libzstd zstd)
elseif(TEXC_STATIC_LLVM)
  texc_install_licence(${CMAKE_INSTALL_DOCDIR} LLVM ${llvm_packages})
endif()
