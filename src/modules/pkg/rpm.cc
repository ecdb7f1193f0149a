#include "modules/pkg/rpm.h"

#include "base/error.h"
#include "base/text.h"
#include "modules/pkg/listings.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

/// The rows of `yum list`, so that one parser reads both.
constexpr const char* rpm_row_format = "%{NAME}.%{ARCH} %|EPOCH?{%{EPOCH}:}:{}|%{VERSION}-%{RELEASE} rpm\\n";

}  // namespace

std::string RpmManager::normalize(const std::string& name) const {
  return name.ends_with(".noarch") || name.ends_with("." + architecture()) ? name.substr(0, name.rfind('.')) : name;
}

Versions RpmManager::installed() {
  return parse_yum_list(ask_output(tool({"rpm", "-qa", "--nodigest", "--nosignature", "--qf", rpm_row_format})),
                        architecture());
}

bool RpmManager::is_provided(const std::string& name) {
  const os::CommandResult result = ask({"rpm", "-q", "--whatprovides", name});
  return result.status == 0 && !result.out.empty();
}

Package RpmManager::inspect_file(const std::string& path) {
  const Versions found = parse_yum_list(ask_output(tool({"rpm", "-qp", "--qf", rpm_row_format, path})), architecture());
  if (found.empty()) throw Error("Failed to parse metadata for {}", path);
  return {found.begin()->first, found.begin()->second.front()};
}

std::string RpmManager::owner(const std::string& path) {
  const os::CommandResult result = ask({"rpm", "-qf", "--qf", "%{NAME}\\n", "--", path});
  return result.status == 0 ? result.out.substr(0, result.out.find('\n')) : "";
}

Strings RpmManager::files(const std::string& name) { return split_lines(ask_output(tool({"rpm", "-ql", name}))); }

Dict RpmManager::describe(const std::string& name) {
  const char* fields =
      "name: %{NAME}\\nversion: %{VERSION}\\nrelease: %{RELEASE}\\narch: %{ARCH}\\npackager: %{PACKAGER}\\n"
      "vendor: %{VENDOR}\\nlicense: %{LICENSE}\\ngroup: %{GROUP}\\nurl: %{URL}\\nsummary: %{SUMMARY}\\n";
  return parse_fields(ask_output(tool({"rpm", "-q", "--qf", fields, name})));
}

std::string RpmManager::architecture() const {
  const Value& grains = context_.grains();
  return (grains["osarch"].truthy() ? grains["osarch"] : grains["cpuarch"]).str();
}

}  // namespace brine::modules
