# NAME_fuzz.cc becomes the libFuzzer program fuzz/NAME_fuzz in the build folder; NAME.dict has words for it.
function(brine_fuzz_target name layer)
  add_executable(${name}_fuzz ${name}_fuzz.cc)
  target_link_libraries(${name}_fuzz PRIVATE brine_${layer})
  target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name}_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
endfunction()

brine_fuzz_target(jinja jinja)
brine_fuzz_target(git git)
brine_fuzz_target(target match)
brine_fuzz_target(request wire)
brine_fuzz_target(listener wire)
brine_fuzz_target(channel wire)
