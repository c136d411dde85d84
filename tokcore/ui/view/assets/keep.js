// Stores a value for the tab, and hands a new session what an earlier one stored. See ui/tab.py.

export default function ({ data: { name, value, session, restored }, setStateValue }) {
  const kept = recall(name);
  const isOwed = kept && kept.session !== session && !restored;
  if (isOwed && JSON.stringify(kept.value) !== JSON.stringify(value)) setStateValue("kept", kept.value);
  else remember(name, { session, value });
}
