#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "dray/format.h"
#include "dray/options.h"
#include "dray/sink.h"
#include "dray/source.h"

namespace dray {

class ReadBack;

struct Connector {
  std::string name;                  // Its help topic.
  std::string summary;               // For help: its URLs, in a few sentences.
  std::vector<std::string> schemes;  // "" takes plain paths.
  // Its own options. Those of every target (sink.h) come on top, as do a format's if it
  // `uses_formats`. The engine refuses any other; the connector, those of a format not in use.
  OptionList read_options;
  OptionList write_options;
  bool uses_formats = false;

  // Either may be unset.
  std::function<std::unique_ptr<Source>(const Endpoint&, const SourceContext&)> open_source;
  std::function<std::unique_ptr<Sink>(const Endpoint&, const SinkContext&)> open_sink;
  // How `verify` reads a target: see read_back.h. Unset: as a source, with a plain ReadBack.
  std::function<std::unique_ptr<ReadBack>(const Endpoint&, const Settings&)> open_read_back;
};

// Add to it before any job runs.
struct Registry {
  std::deque<Connector> connectors;
  std::deque<Format> formats;
  std::deque<Codec> codecs;

  // These throw Code::usage, with a suggestion.
  const Connector& connector_for(std::string_view url) const;
  const Format& format(std::string_view name) const;
  const Codec& codec(std::string_view name) const;
};

// Holds the built-in connectors, formats and codecs from the start.
Registry& registry();

// The options that every target takes.
const OptionList& common_write_options();

// The URL without any password, fit for a message.
std::string redacted(std::string_view url);

}  // namespace dray
