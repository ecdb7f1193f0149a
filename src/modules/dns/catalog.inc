BRINE_MODULE("dig", declare_dig)
BRINE_MODULE("dnsutil", declare_dnsutil)
