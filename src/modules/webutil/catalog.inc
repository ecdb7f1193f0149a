BRINE_MODULE("webutil", declare_webutil)
