-- Has the mirror follow the events of these entities from now on.
--
-- input  a list of URNs
for _, urn in ipairs(input) do
  if not entity_of(urn).load then
    edit(urn).load = 'loading'
  end
end
save_entities()
return 'marked'
