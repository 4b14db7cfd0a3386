find_library(SWARMCTL_ZSTD libzstd.a REQUIRED)
swarmctl_library(copier PUBLIC swarmctl::state
                 PRIVATE OpenSSL::SSL Threads::Threads "${SWARMCTL_ZSTD}")

# Debian's libxxhash.a cannot choose its instructions at run time, so its header is compiled twice.
# Without optimization it is a hundred times slower, which the tests cannot afford.
set_source_files_properties(hash.cpp hash_avx2.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-O2;-fno-sanitize=all")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_property(SOURCE hash_avx2.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx2)
endif()
