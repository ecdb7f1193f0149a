BRINE_MODULE("test", declare_test_functions)
BRINE_MODULE("test", declare_test_states)
BRINE_MODULE("stateconf", declare_stateconf)
