#pragma once

#include "modules/docker/engine.h"

namespace brine::modules::docker {

/// What `docker.pull` returns. Throws when the pull fails.
Dict pull_image(Context& context, const std::string& image, std::int64_t client_timeout);

/// The header with which the engine signs in to the registry of `image`, from what `docker login` has stored.
os::HttpHeaders registry_credentials(const std::string& image);

/// For what the engine lists: `{id: description}`, with the time of creation as Salt writes it.
Dict by_id(const List& listed);

}  // namespace brine::modules::docker
