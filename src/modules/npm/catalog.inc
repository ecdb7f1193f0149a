BRINE_MODULE("npm", declare_npm)
