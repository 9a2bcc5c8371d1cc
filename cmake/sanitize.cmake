# AddressSanitizer and UndefinedBehaviorSanitizer, or else ThreadSanitizer.
if(PLANUM_SANITIZE AND PLANUM_SANITIZE_THREADS)
  message(FATAL_ERROR "PLANUM_SANITIZE and PLANUM_SANITIZE_THREADS exclude each other; choose one")
elseif(PLANUM_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
else()
  set(sanitizers -fsanitize=thread)
endif()
# At -Og they compile in half the time of -O1.
add_compile_options(-Og -g1 ${sanitizers})
add_link_options(${sanitizers})

function(optimise_sanitized_sources target folder)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/${folder}/ OUTPUT_VARIABLE sources)
  set_property(SOURCE ${sources} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS -O1)
endfunction()

function(speed_up_sanitized_targets)
  # Below -O1, each vector and complex number of a hot loop lives on the stack, between guards.
  optimise_sanitized_sources(planum_objects src
    copy/cpu/kernels.cpp core/convert_loops.cpp dense/cpu/lane_kernels.cpp expr/cpu/loops.cpp
    fft/cpu/kernels.cpp matmul/cpu/kernels.cpp matmul/triangular/kernels.cpp
    matmul/cpu/vector_kernels.cpp)
  if(PLANUM_BUILD_TESTS)
    optimise_sanitized_sources(planum_tests tests fft/cpu/precise.cpp reference/fft.cpp)
  endif()
  if(TARGET planum_emulator)
    target_compile_options(planum_emulator PRIVATE -O2)
  endif()
endfunction()
