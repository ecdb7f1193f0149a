#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

/// The core grains. They come from files and system calls alone: no program is run and DNS is never asked.
namespace brine::modules {

/// The text of a small file of the system, trimmed; empty when it is missing or may not be read.
std::string read_fact(const std::string& path);

/// os, os_family, osrelease and the rest, from the text of os-release(5) and the processor's name.
Dict distribution_grains(std::string_view os_release, std::string_view cpuarch);
void add_distribution_grains(Dict& grains);
void add_machine_grains(Dict& grains);
void add_network_grains(Dict& grains);

}  // namespace brine::modules
