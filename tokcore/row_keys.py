"""The keys under which training sets, request logs and batch files hold their parts."""

MESSAGES = ("messages", "conversations", "conversation")
QUESTIONS = ("prompt", "instruction", "question", "input")
ANSWERS = ("completion", "output", "response", "answer")
SIDES = ("chosen", "rejected")
MASKS = ("labels", "completion_mask", "assistant_masks", "attention_mask")
ENVELOPES = ("body", "request", "params")  # around a request
# One of these makes a row an example.
SHAPES = (*MESSAGES, *QUESTIONS, *SIDES, *ENVELOPES, "input_ids")
# The keys of a request that can bear on its prompt. A template gets them as variables.
SETTINGS = (
    *("documents", "reasoning_effort", "enable_thinking", "reasoning", "thinking", "verbosity"),
    *("tool_choice", "function_call", "parallel_tool_calls", "response_format", "extra_body"),
    *("web_search_options", "previous_response_id", "chat_template", "add_special_tokens"),
    "truncate_prompt_tokens",
)
# A reader sets these: the side whose column the user named, and why a record cannot be parsed.
ONLY_SIDE, MALFORMED = "tokcore_side", "tokcore_malformed"
ALL = frozenset(
    {*SHAPES, *ANSWERS, *MASKS, *SETTINGS, "preferred_output", "non_preferred_output"}
    | {"system", "tools", "functions", "chat_template_kwargs", "context", "history", "model", "url"}
    | {"add_generation_prompt", "continue_final_message"}
)
