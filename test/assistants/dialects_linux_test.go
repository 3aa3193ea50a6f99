package assistants

import (
	"fmt"
	"strings"
)

func anthropicMessages() dialect {
	turn := func(block, delta object, stop string) []object {
		usage := object{"input_tokens": 1, "output_tokens": 1}
		return []object{
			{"type": "message_start", "message": object{"id": fmt.Sprint("msg_", block["id"]), "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage}},
			{"type": "content_block_start", "index": 0, "content_block": block},
			{"type": "content_block_delta", "index": 0, "delta": delta},
			{"type": "content_block_stop", "index": 0},
			{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
			{"type": "message_stop"},
		}
	}
	return dialect{
		path: "/v1/messages",
		results: func(request object) (results []string) {
			for _, message := range list(request["messages"]) {
				for _, block := range list(message["content"]) {
					if block["type"] == "tool_result" {
						results = append(results, textOf(block["content"]))
					}
				}
			}
			return results
		},
		call: func(id string, s step) []object {
			return turn(object{"type": "tool_use", "id": id, "name": s.tool, "input": object{}}, object{"type": "input_json_delta", "partial_json": marshal(s.input)}, "tool_use")
		},
		end: func() []object {
			return turn(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "done"}, "end_turn")
		},
	}
}

// openAIResponses takes a tool's name as NAMESPACE.NAME, and an input with only the key "freeform" as that text.
func openAIResponses() dialect {
	turn := func(item object) []object {
		return []object{
			{"type": "response.created", "response": object{"id": "response"}},
			{"type": "response.output_item.done", "item": item},
			{"type": "response.completed", "response": object{"id": "response"}},
		}
	}
	return dialect{
		path: "/v1/responses",
		results: func(request object) (results []string) {
			for _, item := range list(request["input"]) {
				if item["type"] == "function_call_output" || item["type"] == "custom_tool_call_output" {
					results = append(results, textOf(item["output"]))
				}
			}
			return results
		},
		call: func(id string, s step) []object {
			if text, ok := s.input["freeform"]; ok {
				return turn(object{"type": "custom_tool_call", "call_id": id, "name": s.tool, "input": text})
			}
			item := object{"type": "function_call", "call_id": id, "name": s.tool, "arguments": marshal(s.input)}
			if namespace, name, ok := strings.Cut(s.tool, "."); ok {
				item["namespace"], item["name"] = namespace, name
			}
			return turn(item)
		},
		end: func() []object {
			return turn(object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "done"}}})
		},
	}
}

func geminiContent() dialect {
	turn := func(part object) []object {
		return []object{{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}}}
	}
	return dialect{
		path: ":streamGenerateContent",
		results: func(request object) (results []string) {
			for _, content := range list(request["contents"]) {
				for _, part := range list(content["parts"]) {
					if call, ok := part["functionResponse"].(object); ok {
						results = append(results, fmt.Sprint(call["response"]))
					}
				}
			}
			return results
		},
		call: func(id string, s step) []object {
			return turn(object{"functionCall": object{"id": id, "name": s.tool, "args": s.input}})
		},
		end: func() []object { return turn(object{"text": "done"}) },
	}
}

func openAIChat() dialect {
	turn := func(delta object, finish string) []object {
		return []object{{"choices": []object{{"index": 0, "delta": delta}}}, {"choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}}}
	}
	return dialect{
		path: "/v1/chat/completions",
		results: func(request object) (results []string) {
			for _, message := range list(request["messages"]) {
				if message["role"] == "tool" {
					results = append(results, textOf(message["content"]))
				}
			}
			return results
		},
		call: func(id string, s step) []object {
			call := object{"index": 0, "id": id, "type": "function", "function": object{"name": s.tool, "arguments": marshal(s.input)}}
			return turn(object{"role": "assistant", "tool_calls": []object{call}}, "tool_calls")
		},
		end: func() []object { return turn(object{"role": "assistant", "content": "done"}, "stop") },
	}
}
