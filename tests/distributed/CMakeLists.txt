set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

add_executable(planum_distributed_tests allocation_test.cpp library_test.cpp ../support/allocations.cpp)
target_include_directories(planum_distributed_tests PRIVATE ..)
target_link_libraries(planum_distributed_tests PRIVATE planum::distributed MPI::MPI_CXX GTest::gtest)
target_compile_options(planum_distributed_tests PRIVATE -O0)
add_test(NAME distributed COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
                                  $<TARGET_FILE:planum_distributed_tests> --gtest_brief=1)
# Open MPI wants leave to run as root and on few cores, and it never frees some of its memory.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
                OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
                OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl_vader_single_copy_mechanism=none
                LSAN_OPTIONS=detect_leaks=0)
set_tests_properties(distributed PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
