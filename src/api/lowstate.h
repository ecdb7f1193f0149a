#pragma once

#include <string>
#include <vector>

#include "api/http.h"
#include "client/client.h"

/// Salt's "lowstate": a command as a dict, whose `client` says how it is run.
namespace brine::api {

Strings client_names();

/// The commands of a request's body, which may be one or a list. A form's values are typed as on the command line.
std::vector<Dict> read_commands(const Request& request);

/// Refuses a command whose client does not exist, or is not in `netapi_enable_clients`.
void check_client(const config::Config& config, const Dict& command);

/// Runs a command on a connection that has logged in, and so leaves it to the master whether it may. Gives what it
/// adds to the answer's `return`: one item or, for a batch, one for each minion.
List run_command(const config::Config& config, client::Client& master, const Dict& command);

}  // namespace brine::api
