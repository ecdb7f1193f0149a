BRINE_MODULE("pillar", declare_pillar)
