BRINE_MODULE("defaults", declare_defaults)
BRINE_MODULE("slsutil", declare_slsutil)
BRINE_MODULE("slsutil", declare_slsutil_merging)
