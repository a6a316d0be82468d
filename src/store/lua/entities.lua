-- Stands before the scripts that read or write entities. An entity's hash holds:
--
--   i:<kind> <source>  a reverse edge that another entity asserts
--   #                  all the rest, in one field of MessagePack, since Redis spends some 70 bytes on each field:
--     load             'loading' or 'loaded', once some model has asked for the entity
--     stamp            the revision at which anything that rules read last changed
--     touched          moves on every event and fetch; a fetch that it overtook is dropped
--     new_columns      their paths, abbreviated, while these are all that its entry in `refetch` asks for
--     doubted_at       the time of the latest event that could not be trusted
--     erased_at        the time of the latest hard delete; points from before it belong to another entity
--     slots            by name, each with the following
local FACT = 1 -- Its JSON, abbreviated.
local VERSION = 2 -- Of its aspect, or 'gone' once a fetch found that missing.
local RECORDED_AT = 3 -- By DataHub. No change of this alone wakes a reader.
local EDGES = 4 -- The reverse edges that the fact asserts, each as a kind and a target.
local RANK, WRITTEN_AT = 5, 6 -- Of a timeseries point. The time is when it was written or fetched.

local EMPTY_SLOT = {}
local entities, edited = {}, {}

local function entity_key(urn)
  return prefix .. 'entity:' .. urn
end

local function entity_of(urn)
  local entity = entities[urn]
  if not entity then
    local packed = redis.call('HGET', entity_key(urn), '#')
    entity = { stamp = 0, touched = 0, slots = {} }
    if packed then
      entity.load, entity.stamp, entity.touched, entity.new_columns, entity.doubted_at, entity.erased_at, entity.slots =
        cmsgpack.unpack(packed)
    end
    entities[urn] = entity
  end
  return entity
end

local function slot_of(urn, name)
  return entity_of(urn).slots[name] or EMPTY_SLOT
end

-- What is changed through these two is stored by `save_entities`.
local function edit(urn)
  edited[urn] = entity_of(urn)
  return edited[urn]
end

local function edit_slot(urn, name)
  local slots = edit(urn).slots
  slots[name] = slots[name] or {}
  return slots[name]
end

local function touch(urn)
  edit(urn).touched = entity_of(urn).touched + 1
end

local function save_entities()
  for urn, entity in pairs(edited) do
    for name, slot in pairs(entity.slots) do
      if not next(slot) then
        entity.slots[name] = nil
      end
    end
    local packed =
      cmsgpack.pack(entity.load, entity.stamp, entity.touched, entity.new_columns, entity.doubted_at, entity.erased_at, entity.slots)
    redis.call('HSET', entity_key(urn), '#', packed)
  end
end

