BRINE_MODULE("pip", declare_pip_functions)
BRINE_MODULE("pip", declare_pip_states)
BRINE_MODULE("virtualenv", declare_virtualenv)
