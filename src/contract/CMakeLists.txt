set(planning
  by_matmul.cpp
  cpu/blocking.cpp
  cpu/packed.cpp
  cuda/by_cutensor.cpp
  cuda/direct.cpp
  cuda/split_sum.cpp
  cuda/tiling.cpp
  executable.cpp
  pair.cpp
  problem.cpp
  schedule.cpp
  subscripts.cpp)
target_sources(planum_objects PRIVATE ${planning} contractor.cpp cpu/loops.cpp einsum.cpp network.cpp
                                      optimal_search.cpp refinement.cpp search.cpp)
if(NOT PLANUM_SANITIZE)
  set_source_files_properties(${planning} TARGET_DIRECTORY planum_objects
                              PROPERTIES COMPILE_OPTIONS ${light_optimisation})
endif()
